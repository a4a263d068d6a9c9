"""usage: seeds.py FOLDER

Writes the fuzzers' seed corpus. Each target gets a folder of valid inputs, a word list for its mutator and a
dictionary for libFuzzer. files/ holds the files that those inputs refer to.
"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "oracles"))

import model_seeds
import text_seeds


def write_target(folder, target, inputs, words):
    """`words` are pairs of a role and a word."""
    (folder / target).mkdir()
    for index, contents in enumerate(inputs):
        (folder / target / str(index)).write_bytes(
            contents if isinstance(contents, bytes) else contents.encode()
        )
    words = sorted({(role, word) for role, word in words if word.isprintable() and 0 < len(word) < 60})
    (folder / f"{target}.words").write_text("".join(f"{role}\t{word}\n" for role, word in words))
    escaped = {"".join(f"\\x{byte:02x}" for byte in word.encode()) for _, word in words}
    (folder / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in sorted(escaped)))


def main(folder):
    (folder / "files").mkdir(parents=True)
    text_seeds.write_files(folder / "files")
    (folder / "files/weights.bin").write_bytes(bytes(range(64)))

    models = list(model_seeds.onnx_models())
    write_target(
        folder, "onnx", (model.SerializeToString() for model in models), model_seeds.onnx_words(models)
    )
    nets = list(model_seeds.ir_files())
    write_target(folder, "ir", nets, model_seeds.ir_words(nets))
    for target, texts in text_seeds.inputs().items():
        write_target(folder, target, texts, text_seeds.words(target, texts))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
