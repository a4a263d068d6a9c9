"""`ocellus eval` against pycocotools and TrackEval. `pytest -s` prints the figures."""

import json
import shutil

import numpy as np
import pytest
from commands import output_of
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from scripted_detector import SIDE, grey_picture, scripted_detector


def coco_scores(truth, found):
    """Returns mAP, mAP50 and mAP75, and the AP of each class that has objects."""
    reference = COCO()
    reference.dataset = {"info": {}, **truth}
    for number, each in enumerate(truth["annotations"], 1):
        each.update(id=number, area=each["bbox"][2] * each["bbox"][3])
    reference.createIndex()
    evaluation = COCOeval(reference, reference.loadRes(found), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    names = [reference.cats[number]["name"] for number in evaluation.params.catIds]
    by_class = evaluation.eval["precision"][..., 0, -1].mean((0, 1))
    return list(evaluation.stats[:3]), {name: ap for name, ap in zip(names, by_class, strict=True) if ap >= 0}


def evaluate(ocellus, model, data, truth):
    return json.loads(ocellus("eval", model, "--data", data, "--truth", truth, "--json").stdout)[0]


def run_site(ocellus, source, steps):
    site = {"sources": {"s": str(source)}, "pipeline": steps, "outputs": [{"json": "out.jsonl"}]}
    ocellus("run", ocellus.write("site.yaml", json.dumps(site)))
    return ocellus.lines("out.jsonl")


def box_of(found, line):
    """x, y, w and h in pixels, without the rounding of the JSON's own."""
    size = [line["resolution"][side] for side in ("width", "height")] * 2
    x0, y0, x1, y1 = np.multiply(list(found["detection"]["bounding_box"].values()), size)
    return [x0, y0, x1 - x0, y1 - y0]


@pytest.mark.parametrize("seed", range(4))
def test_made_up_detections_with_crowds_ties_and_empty_classes(ocellus, seed):
    """Boxes lie on a coarse grid, so many IoUs equal each other or a threshold."""
    random = np.random.default_rng(seed)
    names = ["common", "rare", "only-crowds", "never-found", "never-there"]
    ids = [17, 3, 90, 0, 44]

    def box():
        return [int(each) for each in 8 * random.integers([0, 0, 2, 2], [6, 6, 7, 7])]

    images, annotations, found = [], [], []
    for shade, image in enumerate(random.permutation(24).tolist()):
        images.append({"id": image, "file_name": grey_picture(ocellus, f"set/{shade}.png", shade)[4:]})
        rows = [
            (random.choice([0, 1, 2, 4]), *box()) for _ in range(150 if shade == 0 else random.integers(5))
        ]
        rows += [(0, *box()) for _ in range(120 if shade == 0 else 0)]
        for label in random.choice(4, random.integers(9), p=[0.6, 0.2, 0.1, 0.1]):
            x, y, w, h = bbox = box()
            crowd = int(label == 2 or random.random() < 0.15)
            annotations.append({"image_id": image, "category_id": ids[label], "bbox": bbox, "iscrowd": crowd})
            if label != 3:
                rows += [(label, x, y, w + 4 * random.integers(4), h) for _ in range(random.integers(3))]
        found.append([(label, random.integers(1, 16) / 16, *rest) for label, *rest in rows])
    categories = [{"id": number, "name": name} for number, name in zip(ids, names, strict=True)]
    truth = {"images": images, "annotations": annotations, "categories": categories}
    model = scripted_detector(ocellus, found, names)
    ours = evaluate(ocellus, model, "set", ocellus.write("truth.json", json.dumps(truth)))

    results = [
        {"image_id": image["id"], "category_id": ids[label], "score": score, "bbox": bbox}
        for image, rows in zip(images, found, strict=True)
        for label, score, *bbox in rows
    ]
    means, by_class = coco_scores(truth, results)
    assert [ours["map"], ours["map50"], ours["map75"]] == pytest.approx(means, abs=1e-9)
    assert {name: each["ap"] for name, each in ours["classes"].items()} == pytest.approx(by_class, abs=1e-9)
    assert set(by_class) == {"common", "rare", "never-found"}


def test_yolox_on_coco_pictures(ocellus, data):
    images, annotations = {}, []
    for number, path in enumerate(sorted((data / "coco/images").iterdir())):
        images[path.name] = number
        size = Image.open(path).size * 2
        for label, *row in np.loadtxt(data / "coco/labels" / f"{path.stem}.txt", ndmin=2):
            x, y, w, h = np.multiply(row, size)
            bbox = [x - w / 2, y - h / 2, w, h]
            annotations.append({"image_id": number, "category_id": int(label), "bbox": bbox, "iscrowd": 0})
    truth = {
        "images": [{"id": number} for number in images.values()],
        "annotations": annotations,
        "categories": [{"id": number, "name": str(number)} for number in range(80)],
    }
    lines = run_site(ocellus, data / "coco/images", [{"detect": {"model": "yolox-nano", "threshold": 0.001}}])
    found = [
        {
            "image_id": images[line["file"]],
            "category_id": each["detection"]["label_id"],
            "score": each["detection"]["confidence"],
            "bbox": box_of(each, line),
        }
        for line in lines
        for each in line["objects"]
    ]
    means, by_class = coco_scores(truth, found)
    ours = evaluate(ocellus, "yolox-nano", data / "coco/images", data / "coco/labels")
    print(ours["map"], ours["map50"], ours["map75"], means)
    assert [ours["map"], ours["map50"], ours["map75"]] == pytest.approx(means, abs=0.002)
    assert [each["ap"] for each in ours["classes"].values()] == pytest.approx(
        list(by_class.values()), abs=0.002
    )


def trackeval_scores(ocellus, benchmark, truth, lines, frames):
    import trackeval  # Only tools/test --long installs it.

    rows = [
        [line["frame"] + 1, each["id"], *box_of(each, line), 1, -1, -1, -1]
        for line in lines
        for each in line["objects"]
        if "id" in each
    ]
    ocellus.write("trackers/ours/data/seq.txt", "".join(",".join(map(str, row)) + "\n" for row in rows))
    (ocellus.folder / "truth/seq/gt").mkdir(parents=True)
    shutil.copy(truth, ocellus.folder / "truth/seq/gt/gt.txt")
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(ocellus.folder / "truth"),
            "TRACKERS_FOLDER": str(ocellus.folder / "trackers"),
            "BENCHMARK": benchmark,
            "SEQ_INFO": {"seq": frames},
            "SKIP_SPLIT_FOL": True,
            "PRINT_CONFIG": False,
        }
    )
    sequence = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("ours", "seq"), "pedestrian")
    clear = trackeval.metrics.CLEAR().eval_sequence(sequence)
    return {
        "mota": clear["MOTA"],
        "id_switches": clear["IDSW"],
        "idf1": trackeval.metrics.Identity().eval_sequence(sequence)["IDF1"],
        "hota": trackeval.metrics.HOTA().eval_sequence(sequence)["HOTA"].mean(),
    }


@pytest.mark.long
@pytest.mark.parametrize("seed", range(3))
def test_made_up_crossings_with_distractors_and_gaps(ocellus, seed):
    random = np.random.default_rng(seed)
    frames = 80
    kinds = [(1, 1)] * 6 + [(0, 1), (0, 2), (0, 3), (0, 7), (0, 8), (0, 9), (0, 12)]
    paths = random.uniform(4, SIDE - 44, (len(kinds), 2, 2))
    rows, found = [], [[] for _ in range(frames)]
    for frame in range(frames):
        grey_picture(ocellus, f"frames/{frame}.png", frame)
        for number, ((flag, label), (start, end)) in enumerate(zip(kinds, paths, strict=True), 1):
            x, y = start + (end - start) * frame / frames
            if frame not in (20, 21):
                rows.append(f"{frame + 1},{number},{x},{y},20,36,{flag},{label},1\n")
            if random.random() < 0.8 and frame not in (40, 41):
                found[frame].append((0, random.uniform(0.3, 1), *random.normal([x, y, 20, 36], 2)))
    model = scripted_detector(ocellus, found, ["person"])
    video = ocellus.folder / "video.mkv"
    output_of("ffmpeg", "-v", "error", "-i", ocellus.folder / "frames/%d.png", "-c:v", "ffv1", video)
    truth = ocellus.folder / ocellus.write("gt.txt", "".join(rows))
    lines = run_site(ocellus, video, [{"detect": {"model": model}}, "track"])
    theirs = trackeval_scores(ocellus, "MOT17", truth, lines, frames)
    assert theirs["id_switches"] > 0
    for data in (video, "frames"):
        ours = evaluate(ocellus, model, data, truth)
        assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=0.002)


@pytest.mark.long
def test_yolox_on_pets09(ocellus, data):
    video, truth = data / "clips/vtest.avi", data / "mot/PETS09-S2L1/gt.txt"
    lines = run_site(ocellus, video, [{"detect": {"model": "yolox-nano", "classes": ["person"]}}, "track"])
    theirs = trackeval_scores(ocellus, "MOT15", truth, lines, 795)
    ours = evaluate(ocellus, "yolox-nano", video, truth)
    print(ours, theirs)
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=0.002)
