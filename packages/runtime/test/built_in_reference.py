"""What Python's tokenizers and Pillow make of the built-in steps' inputs. Reads a job as JSON and prints the answer."""

import base64
import io
import json
import sys

import numpy as np
from PIL import Image, ImageOps
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

CORPUS = ["a cat sits on the mat", "the kitten rests on a rug, naïve and small", "Ελλάδα has cats too"] * 3


def byte_level():
    """As GPT-2's: no padding, and no special tokens added."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    tokenizer.train_from_iterator(CORPUS, trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False))
    tokenizer.add_special_tokens(["<|endoftext|>"])
    return tokenizer


def byte_fallback():
    """As Llama 2's: spaces are marks on words, and a character outside the vocabulary is its bytes."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *"▁acehmst", "▁c", "at", "▁cat"]
    merges = [("▁", "c"), ("a", "t"), ("▁c", "at")]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(vocabulary, merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.add_special_tokens(tokens[:3])
    tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)]
    tokenizer.decoder = decoders.Sequence(steps)
    tokenizer.enable_padding(direction="left", pad_id=2, pad_token="</s>")
    return tokenizer


def unigram():
    """As XLM-R's."""
    tokenizer = Tokenizer(models.Unigram())
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    trainer = trainers.UnigramTrainer(special_tokens=specials, unk_token="<unk>", show_progress=False)
    tokenizer.train_from_iterator(CORPUS, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return tokenizer


def tokenize(job):
    files = {build.__name__: build().to_str() for build in (byte_level, byte_fallback, unigram)}
    files["word_piece"] = Tokenizer.from_file(job["wordPiece"]).to_str()
    answers = []
    for case in job["cases"]:
        tokenizer = Tokenizer.from_str(files[case["file"]])
        pad_id = tokenizer.token_to_id(case["pad"])
        tokenizer.enable_padding(pad_id=pad_id, direction=case["side"], **case.get("fill", {}))
        if "cut" in case:
            tokenizer.enable_truncation(**case["cut"])
        rows = [tuple(row) if isinstance(row, list) else row for row in case["rows"]]
        encodings = tokenizer.encode_batch(rows, add_special_tokens=case.get("special", True))
        answers.append(
            {
                "input_ids": [encoding.ids for encoding in encodings],
                "attention_mask": [encoding.attention_mask for encoding in encodings],
                "token_type_ids": [encoding.type_ids for encoding in encodings],
                **({"saved": tokenizer.to_str()} if case.get("save") else {}),
                "decoded": [tokenizer.decode(encoding.ids) for encoding in encodings],
            }
        )
    return {"files": files, "answers": answers}


def images(job):
    """Files of each kind, and each as Pillow resizes it in each way."""
    y, x = np.mgrid[:90, :120]
    waves = [128 + 100 * np.sin(0.05 * np.hypot(x - 50 * channel, y - 20)) for channel in range(3)]
    colour = Image.fromarray(np.stack(waves, axis=-1).astype(np.uint8))
    grey = colour.convert("L")
    alpha = Image.fromarray((2 * x).astype(np.uint8))
    size, background = tuple(job["size"]), tuple(job["background"])

    def over_background(image):
        return Image.alpha_composite(Image.new("RGBA", image.size, background), image.convert("RGBA"))

    def turned(orientation):
        exif = Image.Exif()
        exif[0x0112] = orientation
        return {"format": "JPEG", "quality": 98, "subsampling": 0, "exif": exif}

    kinds = {
        "PNG": (colour, {"format": "PNG"}),
        "WebP": (colour, {"format": "WEBP", "lossless": True}),
        "progressive JPEG": (colour, {"format": "JPEG", "quality": 98, "progressive": True}),
        "grey JPEG": (grey, {"format": "JPEG"}),
        "palette": (colour.quantize(), {"format": "PNG"}),
        "alpha": (Image.merge("RGBA", [*colour.split(), alpha]), {"format": "PNG"}),
        "grey and alpha": (Image.merge("LA", [grey, alpha]), {"format": "PNG"}),
        "16-bit grey": (Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), {"format": "PNG"}),
        "CMYK": (colour.convert("CMYK"), {"format": "JPEG", "quality": 98}),
        **{f"orientation {orientation}": (colour, turned(orientation)) for orientation in range(2, 9)},
    }
    answers = {}
    for name, (image, options) in kinds.items():
        file = io.BytesIO()
        image.save(file, **options)
        # Pillow clips 16 bits to 8 where it should scale them.
        upright = grey if name == "16-bit grey" else ImageOps.exif_transpose(Image.open(file))
        rgb = over_background(upright).convert("RGB")
        resized = {
            "cover": ImageOps.fit(rgb, size),
            "contain": ImageOps.pad(rgb, size, color=background),
            "stretch": rgb.resize(size),
            "box": rgb.crop(job["box"]).resize(size),
        }
        answers[name] = {way: list(picture.tobytes()) for way, picture in resized.items()}
        answers[name]["file"] = base64.b64encode(file.getvalue()).decode()
    return answers


def cropped(job):
    """Noise of each size, and its middle as transformers' processors scale and crop it."""
    side, crop = job["side"], job["crop"]
    answers = []
    for size in job["sizes"]:
        image = Image.fromarray(np.random.default_rng(0).integers(64, 192, (size[1], size[0], 3), np.uint8))
        file = io.BytesIO()
        image.save(file, format="JPEG")
        width, height = (side * length // min(size) for length in size)
        left, top = (width - crop) // 2, (height - crop) // 2
        middle = Image.open(file).resize((width, height)).crop((left, top, left + crop, top + crop))
        answers.append({"file": base64.b64encode(file.getvalue()).decode(), "pixels": list(middle.tobytes())})
    return answers


def read_files(files):
    """The RGB levels of each file, or None if Pillow cannot read it."""

    def read(file):
        try:
            return list(Image.open(io.BytesIO(base64.b64decode(file))).convert("RGB").tobytes())
        except OSError:
            return None

    return {name: read(file) for name, file in files.items()}


if __name__ == "__main__":
    tasks = {"tokenize": tokenize, "images": images, "cropped": cropped, "read": read_files}
    json.dump(tasks[sys.argv[1]](json.load(sys.stdin)), sys.stdout)
