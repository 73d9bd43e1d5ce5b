"""Detections in other tools' formats. Each export is a function of the detections, the output folder and the videos."""

# Named, not imported, so that `wtalc --help` can list them at no cost.
EXPORTS = {
    "csv": "pipeline.exports.table:export",
    "activitynet": "pipeline.exports.activitynet:export",
    "thumos": "pipeline.exports.thumos:export",
    "webvtt": "pipeline.exports.webvtt:export",
    "elan": "pipeline.exports.elan:export",
    "fiftyone": "pipeline.exports.fiftyone:export",
    "clips": "pipeline.exports.clips:export",
}
