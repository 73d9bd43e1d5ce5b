"""Naming what is wrong with each detection."""

import numpy as np

from wtalc.evaluation import PROTOCOLS, match, overlapping_pairs
from wtalc.segments import Segments

HIT_IOU, NEAR_IOU = 0.5, 0.1


def diagnose(detections: Segments, truth: Segments) -> tuple[list[str], list[float]]:
    """Each detection's verdict, and for each truth the best score with which a detection of its class comes near it.

    A verdict depends only on better detections, so both stay right when the weaker ones are hidden.
    """
    order = np.argsort(-detections.scores, kind="stable")
    found, true, iou = overlapping_pairs(detections, truth, by_label=False)
    same, verdicts = detections.labels[found] == truth.labels[true], np.full(len(detections), "background", object)
    verdicts[found[~same & (iou >= NEAR_IOU)]] = "wrong class"
    verdicts[found[same & (iou >= NEAR_IOU)]] = "bad boundary"
    verdicts[found[same & (iou >= HIT_IOU)]] = "duplicate"
    verdicts[order[list(match(detections[order], truth, PROTOCOLS["activitynet"], [HIT_IOU])[0])]] = "correct"
    noticed, near = np.full(len(truth), -1.0), same & (iou >= NEAR_IOU)
    np.maximum.at(noticed, true[near], detections.scores[found[near]])
    return verdicts.tolist(), noticed.tolist()
