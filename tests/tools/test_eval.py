"""`ocellus eval`: the formats of truth, and what it refuses. The expected scores are calculated by hand."""

import json
from xml.etree import ElementTree

import pytest
from PIL import Image
from scripted_detector import grey_picture, scripted_detector

# The truth is a cat in picture 0, and a cat and a dog in picture 1. In the order of their confidence, the
# cats that are found are right, wrong and right: a precision of 1 at 51 recalls, and of 2/3 at the other 50.
# The dog is found with an IoU of 0.625, which passes 3 of the 10 thresholds.
FOUND = [
    [(0, 0.9, 32, 32, 64, 64)],
    [(0, 0.4, 0, 0, 32, 64), (1, 0.8, 64, 64, 40, 64)],
    [(0, 0.7, 0, 0, 64, 64), (1, 0.1, 0, 0, 64, 64)],
]
CAT = (51 + 50 * 2 / 3) / 101
MAP = (CAT + 0.3) / 2
LABELS = ["0 0.5 0.5 0.5 0.5\n", "0 0.125 0.25 0.25 0.5\n1 0.75 0.75 0.5 0.5\n"]


@pytest.fixture
def model(ocellus):
    return scripted_detector(ocellus, FOUND)


def yolo_set(ocellus, images="images", labels="labels", texts=LABELS):
    for shade, size in enumerate([(128, 128), (320, 200), (50, 90)]):
        grey_picture(ocellus, f"{images}/{shade}.png", shade, size)
    for shade, text in enumerate(texts):
        ocellus.write(f"{labels}/{shade}.txt", text)
    return ["--data", images, "--truth", labels]


def coco_set(ocellus, edit=lambda truth: None):
    for shade in range(3):
        grey_picture(ocellus, f"images/{shade}.png", shade)
    boxes = [(10, 90, [32, 32, 64, 64]), (11, 90, [0, 0, 32, 64]), (11, 7, [64, 64, 64, 64])]
    truth = {
        "images": [{"id": 10 + n, "file_name": f"{n}.png", "width": 128, "height": 128} for n in range(3)],
        "categories": [{"id": 0, "name": "animals"}, {"id": 7, "name": "Dog"}, {"id": 90, "name": "cat"}],
        "annotations": [
            {"image_id": image, "category_id": label, "bbox": box} for image, label, box in boxes
        ],
    }
    edit(truth)
    return ["--data", "images", "--truth", ocellus.write("truth.json", "\ufeff" + json.dumps(truth))]


def scores(ocellus, *arguments, status=0):
    return json.loads(ocellus("eval", *arguments, "--json", status=status).stdout)[0]


def test_the_scores_of_a_small_set(ocellus, model):
    result = scores(ocellus, model, *yolo_set(ocellus))
    assert result["map"] == pytest.approx(MAP)
    assert result["map50"] == pytest.approx((CAT + 1) / 2)
    assert result["classes"] == {
        "cat": {"ap": pytest.approx(CAT), "ap50": pytest.approx(CAT), "objects": 2},
        "dog": {"ap": pytest.approx(0.3), "ap50": pytest.approx(1), "objects": 1},
    }
    assert 0.1 < result["best_threshold"] < 0.4
    assert [result[f"best_{key}"] for key in ("precision", "recall", "f1")] == pytest.approx(
        [3 / 4, 1, 6 / 7]
    )
    assert [result[key] for key in ("threshold", "precision", "recall")] == pytest.approx([0.5, 2 / 3, 2 / 3])
    assert result["fps"] > 0
    assert result["frames"] == 3
    strict = scores(ocellus, model, *yolo_set(ocellus), "--threshold", 0.85)
    assert (strict["map"], strict["recall"]) == pytest.approx((MAP, 1 / 3))


def test_models_stand_side_by_side(ocellus, model):
    swapped = [[(1 - label, *rest) for label, *rest in rows] for rows in FOUND]
    other = scripted_detector(ocellus, swapped, ["dog", "cat"], "a<b&c")
    blind = scripted_detector(ocellus, [[], [], []], name="blind")
    table = ocellus("eval", model, other, blind, *coco_set(ocellus), "--plot", "out/pr.svg").stdout
    rows = [line.split() for line in table.splitlines()]
    assert rows[:2] == [["scripted", "a<b&c", "blind"], ["mAP", f"{MAP:.3f}", f"{MAP:.3f}", "0.000"]]
    assert ["Dog", "0.300", "0.300", "0.000", "1"] in rows
    plot = ElementTree.parse(ocellus.folder / "out/pr.svg")
    assert len(plot.findall("{*}polyline")) == 3
    assert f"a<b&c: mAP50 {(CAT + 1) / 2:.3f}" in [text.text for text in plot.findall("{*}text")]


@pytest.mark.parametrize(
    ("images", "labels", "data", "truth"),
    [
        ("set", "set", "set", "set"),
        ("set/images/val", "set/labels/val", "set/images/val", "set/labels/val"),
        ("set/images/val", "set/labels/val", "set/images/val/", "set/data.yaml"),
        ("set/images/val", "set/labels/val", "set/images", "set/labels/val"),
        ("set/images/val", "set/labels/val", "set", "set"),
        ("set/valid/images", "set/valid/labels", "set/valid/images", "set/valid/labels"),
    ],
)
def test_yolo_layouts_with_names_in_another_order(ocellus, model, images, labels, data, truth):
    yolo_set(ocellus, images, labels, ["1" + LABELS[0][1:], "1 0.125 0.25 0.25 0.5\n0 0.75 0.75 0.5 0.5"])
    if images == "set":
        ocellus.write("set/classes.txt", "dog\r\ncat\r\n")
    else:
        ocellus.write("set/data.yaml", "path: /elsewhere\nnames:\n  0: dog\n  1: cat\n")
        grey_picture(ocellus, "set/images/unlabelled/0.png", 2)
    assert scores(ocellus, model, "--data", data, "--truth", truth)["map"] == pytest.approx(MAP)


@pytest.mark.parametrize(
    "first",
    [
        "\ufeff\r\n0.0\t0.5  5e-1 .5 0.5 \r\n\r\n",
        "0 0.25 0.5 0.5 0.25 0.75 0.5 0.5 0.75",
        "0 0.5 0.5 0.5 0.5\n0 0.5 0.5 0.5 0.5\n",
    ],
    ids=["untidy", "polygon", "repeated"],
)
def test_forms_of_a_yolo_row(ocellus, model, first):
    assert scores(ocellus, model, *yolo_set(ocellus, texts=[first, LABELS[1]]))["map"] == pytest.approx(MAP)


def test_a_pose_is_scored_by_its_box(ocellus, model):
    ocellus.write("data.yaml", "names: [cat, dog]\nkpt_shape: [2, 2]\n")
    arguments = yolo_set(ocellus, texts=[text.replace("\n", " 0 0 1 1\n") for text in LABELS])
    assert scores(ocellus, model, *arguments)["map"] == pytest.approx(MAP)


@pytest.mark.parametrize(
    ("first", "words"),
    [
        ("\n0 64 64 64 64", "0.txt:2: expected fractions of the picture's size"),
        ("0 0,5 0,5 0,5 0,5", "expected a number, found '0,5'"),
        ("0 0.5 0.5 nan 0.5", "expected a number"),
        ("cat 0.5 0.5 0.5 0.5", "found 'cat'"),
        ("0 0.5 0.5 0.5 0.5 0.9", "found 6 numbers"),
        ("0.5 0.5 0.5 0.5 0", "expected a class"),
        ("2 0.5 0.5 0.5 0.5", "classes that the model lacks: 2"),
        ("0 0.5 0.5 0.5 0.5".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_wrong_yolo_row_is_named(ocellus, model, first, words):
    assert words in ocellus("eval", model, *yolo_set(ocellus, texts=[first]), status=2).stderr


def test_truth_of_other_pictures_is_refused(ocellus, model):
    grey_picture(ocellus, "other/a.png", 0)
    for truth, words in [
        (yolo_set(ocellus)[2:], "such as a.txt"),
        (coco_set(ocellus)[2:], "none of its pictures"),
    ]:
        assert words in ocellus("eval", model, "--data", "other", *truth, status=2).stderr


def test_class_numbers_that_are_not_the_models_are_refused(ocellus, model):
    for number in range(5):
        grey_picture(ocellus, f"set/{number}.png", 0)
        ocellus.write(f"set/{number}.txt", "1 0.5 0.5 0.5 0.5")
    call = [model, "--data", "set", "--truth", "set"]
    assert "it called 5 'cat'" in ocellus("eval", *call, status=2).stderr
    assert scores(ocellus, *call, "--match", "1=cat")["map"] == pytest.approx(1)
    assert scores(ocellus, *call, "--names", ocellus.write("n.txt", "dog\ncat"))["map"] == pytest.approx(1)


def test_classes_can_be_chosen_paired_and_joined(ocellus, model):
    call = [model, *coco_set(ocellus, lambda truth: truth["categories"][1].update(name="puppy"))]
    assert "lacks: puppy" in ocellus("eval", *call, status=2).stderr
    assert "did you mean 'cat'" in ocellus("eval", *call, "--classes", "cta", status=2).stderr
    assert scores(ocellus, *call, "--classes", "cat")["map"] == pytest.approx(CAT)
    assert scores(ocellus, *call, "--match", "puppy=dog")["map"] == pytest.approx(MAP)
    # Right, right, wrong, right: a precision of 1 up to a recall of 2/3, and then of 3/4.
    joined = scores(ocellus, *call, "--match", "puppy=cat,dog")["classes"]
    assert joined["puppy+cat"]["ap50"] == pytest.approx((67 + 34 * 3 / 4) / 101)


def test_coco_ids_are_never_taken_for_a_models_numbers(ocellus):
    call = [scripted_detector(ocellus, FOUND, None), *coco_set(ocellus)]
    assert "--labels-file" in ocellus("eval", *call, status=2).stderr
    assert scores(ocellus, *call, "--match", "cat=0", "--match", "dog=1")["map"] == pytest.approx(MAP)


def test_coco_pictures_may_be_resized_moved_or_missing(ocellus, model):
    def edit(truth):
        truth["images"][0]["file_name"] = "C:\\export\\0.png"
        truth["images"].append({"id": "x", "file_name": "gone.png"})
        truth["annotations"].append({"image_id": "x", "category_id": 7, "bbox": [0, 0, 9, 9]})

    arguments = coco_set(ocellus, edit)
    grey_picture(ocellus, "images/1.png", 1, (64, 64))
    grey_picture(ocellus, "images/unlisted.png", 2)
    result = ocellus("eval", model, *arguments, "--json")
    assert json.loads(result.stdout)[0]["map"] == pytest.approx(MAP)
    assert "gone.png" in result.stderr
    assert "unlisted.png" in result.stderr


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda truth: truth.pop("images"), "`images` is missing"),
        (lambda truth: truth["annotations"][1].pop("bbox"), "annotations[1]: key 'bbox' not found"),
        (lambda truth: truth["annotations"][0].update(category_id=3), "no category has the id 3"),
        (lambda truth: truth["images"][1].update(id=10), "used twice"),
        (lambda truth: truth["annotations"][0].update(bbox=["1"] * 4), "`bbox` to be a list of numbers"),
        (lambda truth: truth["images"][0].update(width="128"), "`width` to be a number"),
        (
            lambda truth: [each.update(bbox=[0.1, 0.1, 0.5, 0.5]) for each in truth["annotations"]],
            "in pixels",
        ),
        (lambda truth: truth["annotations"].clear(), "no object to score"),
    ],
)
def test_a_wrong_coco_file_is_named(ocellus, model, edit, words):
    assert words in ocellus("eval", model, *coco_set(ocellus, edit), status=2).stderr


@pytest.mark.parametrize("size", [128, None])
def test_coco_corners_are_refused_but_an_overhang_is_not(ocellus, model, size):
    def with_boxes(*boxes):
        def edit(truth):
            for image, annotation, box in zip(truth["images"], truth["annotations"], boxes, strict=True):
                image.update(width=size, height=size)
                annotation["bbox"] = box

        return coco_set(ocellus, edit)

    corners = with_boxes([64, 64, 96, 96], [80, 0, 120, 64], [64, 64, 128, 128])
    assert "seem to be corners" in ocellus("eval", model, *corners, status=2).stderr
    assert scores(ocellus, model, *with_boxes(*[[96, 96, 64, 64]] * 3))["frames"] == 3
    assert scores(ocellus, model, *with_boxes(*[[8, 8, 112, 112]] * 3))["frames"] == 3


def test_yolo_corners_are_refused(ocellus, model):
    arguments = yolo_set(ocellus, texts=["0 0.1 0.1 0.5 0.5", "0 0 0 0.25 0.5\n1 0.8 0.8 1 1"])
    assert "seem to be corners" in ocellus("eval", model, *arguments, status=2).stderr


def test_a_threshold_inside_the_model_is_reported(ocellus, model):
    arguments = yolo_set(ocellus)
    assert "below 0.10, so the model seems to have a threshold" in ocellus("eval", model, *arguments).stderr
    plain = scripted_detector(ocellus, [*FOUND[:2], [(0, 0.002, 0, 0, 9, 9)]], name="plain")
    full = scripted_detector(ocellus, [[(0, 0.3, 0, 0, 9, 9)] * 100] * 3, name="full")
    assert "threshold" not in ocellus("eval", plain, full, *arguments).stderr


@pytest.mark.parametrize(("size", "status"), [((128, 256), 0), ((256, 128), 1)])
def test_boxes_are_on_the_upright_picture(ocellus, model, size, status):
    def edit(truth):
        truth["images"][0].update(width=size[0], height=size[1])
        truth["annotations"][0]["bbox"] = [32, 64, 64, 128]

    arguments = coco_set(ocellus, edit)
    turned = Image.Exif()
    turned[0x0112] = 6
    grey_picture(ocellus, "images/0.png", 0, (256, 128), exif=turned)
    result = ocellus("eval", model, *arguments, "--json", status=status)
    assert ("EXIF" in result.stderr) == (status == 1)
    assert (json.loads(result.stdout)[0]["map"] == pytest.approx(MAP)) == (status == 0)


def test_an_unreadable_picture_is_left_out_with_its_objects(ocellus, model):
    arguments = yolo_set(ocellus)
    ocellus.write("images/bad.jpg", "no picture")
    ocellus.write("labels/bad.txt", LABELS[1])
    result = scores(ocellus, model, *arguments, status=1)
    assert (result["map"], result["frames"], result["failed"]) == (pytest.approx(MAP), 3, 1)


@pytest.fixture
def sequence(ocellus):
    """Two people stand still for 20 frames, and are found in each."""
    for frame in range(20):
        grey_picture(ocellus, f"seq/img1/{frame + 1:06}.png", 0)
    ocellus.write("seq/seqinfo.ini", "[Sequence]\r\nframeRate=10\r\n")
    model = scripted_detector(ocellus, [[(0, 0.99, 8, 8, 32, 64), (0, 0.99, 80, 8, 32, 64)]], ["person"])

    def arguments(*rows, frames=range(1, 21)):
        text = "".join(
            f"{frame},{row(frame) if callable(row) else row}\r\n" for frame in frames for row in rows
        )
        return [model, "--data", "seq", "--truth", ocellus.write("seq/gt/gt.txt", "\ufeff" + text + "\r\n")]

    return arguments


LEFT = "1,8,8,32,64,1,1,1"


@pytest.mark.parametrize(
    ("right", "mota", "idf1", "hota"),
    [
        ("2,80,8,32,64,1,1,0.5", 1, 1, 1),
        # One track covers two annotated people, and agrees with each in half of its frames.
        (lambda frame: f"{2 + frame // 11},80,8,32,64,1,1,1", 1, 3 / 4, (3 / 4) ** 0.5),
        ("2,80,8,32,64,0,7,1", 1, 1, 1),
        ("2,80,8,32,64,0,1,1", 0, 2 / 3, 0.5**0.5),
        ("2,80,8,32,64,0,3,1", 0, 2 / 3, 0.5**0.5),
    ],
    ids=["person", "two-people", "distractor", "flagged-out", "car"],
)
def test_tracks_are_scored_by_motchallenges_rules(ocellus, sequence, right, mota, idf1, hota):
    result = scores(ocellus, *sequence(LEFT, right))
    assert [result["mota"], result["idf1"], result["hota"]] == pytest.approx([mota, idf1, hota])


def test_truth_that_is_shorter_or_longer_than_the_video_needs_frames(ocellus, sequence):
    rows = ["1,8,8,32,64,1,-1,-1,-1", "2,80,8,32,64,1,-1,-1,-1"]
    for annotated, frames in [(10, 10), (30, 20)]:
        arguments = sequence(*rows, frames=range(1, annotated + 1))
        assert f"--frames {frames}" in ocellus("eval", *arguments, status=2).stderr
        result = scores(ocellus, *arguments, "--frames", frames)
        assert (result["mota"], result["map"], result["frames"]) == pytest.approx((1, 1, frames))


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([LEFT, LEFT], "gt.txt:2: frame 1 has the id 1 twice"),
        (["-1,8,8,32,64,0.9,-1,-1,-1"], "a file of detections"),
        (["1,0.1,0.1,0.25,0.5,1,1,1"], "in pixels"),
        (["1,800,8,32,64,1,1,1"], "outside the video's 128x128"),
        (["1,8,8,32,64,1,0,1"], "--names"),
        (["1,8,8,32,64,1,2,1"], "--names"),
        (["1,8,8,40,72", "2,80,8,112,72"], "seem to be corners"),
        (["1,8,8,32,64, ,1,1"], "column 7 is empty"),
        ([f"{LEFT},0", "2,80,8,32,64,1,4,0,0"], "seems to hold classes"),
    ],
)
def test_a_wrong_mot_file_is_named(ocellus, sequence, rows, words):
    assert words in ocellus("eval", *sequence(*rows), status=2).stderr


def test_a_gap_in_a_folder_of_frames_is_refused(ocellus, sequence):
    (ocellus.folder / "seq/img1/000007.png").unlink()
    assert "expected the frame 000007.png" in ocellus("eval", *sequence(LEFT), status=2).stderr
