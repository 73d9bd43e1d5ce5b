"""An ELAN document for each video, with a tier for each class."""

import mimetypes
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from extractors.files import write_whole
from pipeline.exports.naming import file_stems
from pipeline.manifests.finder import Finder
from pipeline.results import Ranked
from wtalc.decoding import without_overlaps

SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv2.8.xsd",
}


def export(videos: Ranked, out: Path, finder: Finder) -> None:
    for video, name in file_stems(videos).items():
        now = datetime.now(UTC).isoformat(timespec="seconds")
        document = Element("ANNOTATION_DOCUMENT", SCHEMA, AUTHOR="wtalc", DATE=now, FORMAT="2.8", VERSION="2.8")
        header = SubElement(document, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
        for path in finder.videos(video)[:1]:
            kind = mimetypes.guess_type(path)[0] or "video/*"
            SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=path.resolve().as_uri(), MIME_TYPE=kind)
        times, tiers = SubElement(document, "TIME_ORDER"), dict[str, Element]()
        # Annotations on one tier may not overlap.
        for number, (label, start, end, score) in enumerate(sorted(without_overlaps(videos[video])), 1):
            if label not in tiers:
                tiers[label] = SubElement(document, "TIER", TIER_ID=label, LINGUISTIC_TYPE_REF="activity")
            slots = {"TIME_SLOT_REF1": f"ts{2 * number - 1}", "TIME_SLOT_REF2": f"ts{2 * number}"}
            for slot, seconds in zip(slots.values(), (start, end), strict=True):
                SubElement(times, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(round(seconds * 1000)))
            annotation = SubElement(
                SubElement(tiers[label], "ANNOTATION"), "ALIGNABLE_ANNOTATION", slots, ANNOTATION_ID=f"a{number}"
            )
            SubElement(annotation, "ANNOTATION_VALUE").text = f"{label} ({score:.2f})"
        SubElement(document, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID="activity", TIME_ALIGNABLE="true")
        write_whole(out / f"{name}.eaf", tostring(document, "unicode", xml_declaration=True).encode())
