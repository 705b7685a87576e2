"""Saves tiny random models in a folder, and prints what their own libraries answer for them and for one real model."""

import json
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
import transformers as tf
from PIL import Image
from safetensors.torch import load_file, save_file
from sentence_transformers import CrossEncoder, SentenceTransformer
from sentence_transformers.sentence_transformer import modules as st
from tokenizers import Tokenizer, pre_tokenizers

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).parent.parent / "exporter"))
from export_onnx import Job, export

warnings.simplefilter("ignore")
torch.manual_seed(0)
ROOT = Path(sys.argv[1])
TEXTS = [
    "What a Day",
    "",
    "  the fox  ",
    "Café [SEP] <mask> ΟΔΟΣ 中文\tdog\n",
    "the lazy dog and the quick fox " * 12,
    "a",
]
PAIRS = [[TEXTS[at], TEXTS[-at - 1] or "a"] for at in range(len(TEXTS))] + [[TEXTS[4], TEXTS[4]]]
LETTERS = list("abcdefghijklmnopqrstuvwxyzWDCQé:οδσς中")
WORDS = ["the", "fox", "dog", "lazy", "quick", "what", "What", "day", "query"]
SIZES = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.4,
}
answers = {"texts": TEXTS, "pairs": PAIRS, "embeddings": {}, "labels": {}, "refusals": {}}


def numbered(tokens):
    return {token: at for at, token in enumerate(tokens)}


WORD_PIECES = numbered(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *["##" + x for x in LETTERS], *WORDS])
BYTES = numbered(["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(pre_tokenizers.ByteLevel.alphabet())])
PIECES = [(x, -1.0) for x in ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "▁", *LETTERS, *["▁" + x for x in WORDS]]]
BERT = dict(SIZES, vocab_size=len(WORD_PIECES), max_position_embeddings=48)


def save(name, model, processor, **options):
    model.save_pretrained(ROOT / name, **options)
    processor.save_pretrained(ROOT / name)
    return ROOT / name


def edit(path, **changes):
    path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))


def add_onnx(folder, task="embedding", pad_id=0, **job):
    """Gives the model an ONNX file, as many on the hub have, so that adding it starts no Python."""
    (folder / "onnx").mkdir(exist_ok=True)
    export(Job(str(folder), str(folder / "onnx"), task, str(ROOT / "unused.json"), 32, pad_id, **job))


def stack(name, base, *modules, **options):
    SentenceTransformer(modules=[st.Transformer(str(base)), *modules], **options).save(str(ROOT / name))
    shutil.copytree(base / "onnx", ROOT / name / "onnx")
    return ROOT / name


def embed(folder, prompts=(), max_length=None):
    model = SentenceTransformer(str(folder))
    if max_length:
        model.max_seq_length = max_length
    answers["embeddings"][folder.name] = {
        prompt: model.encode(TEXTS, prompt_name=prompt or None, batch_size=1).tolist() for prompt in ["", *prompts]
    }


def classify(folder, task, inputs, **options):
    answers["labels"][folder.name] = tf.pipeline(task, str(folder))(inputs, top_k=99, **options)


def refusal(name, folder, **job):
    try:
        add_onnx(folder, **job)
    except ValueError as error:
        answers["refusals"][name] = str(error)


# The old layout, with every pooling mode, layers after it, a tokenizer.json that pads and cuts, and external weights.
bert = save("bert", tf.BertModel(tf.BertConfig(**BERT)), tf.BertTokenizer(WORD_PIECES))
add_onnx(bert)
norm = st.LayerNorm(8)
torch.nn.init.normal_(norm.norm.weight), torch.nn.init.normal_(norm.norm.bias)
folder = stack(
    "layers",
    bert,
    st.Pooling(16, list(st.Pooling.POOLING_MODES)),
    st.Dense(96, 12),
    st.Dropout(),
    st.Dense(12, 12, bias=False, activation_function=torch.nn.GELU(), use_residual=True),
    st.Dense(12, 8, activation_function=torch.nn.ReLU(), use_residual=True),
    norm,
    st.Normalize(),
)
flags = ["lasttoken", "weightedmean_tokens", "mean_sqrt_len_tokens", "mean_tokens", "max_tokens", "cls_token"]
pooling = {"word_embedding_dimension": 16, **{f"pooling_mode_{flag}": True for flag in flags}}
(folder / "1_Pooling/config.json").write_text(json.dumps(pooling))
(folder / "sentence_bert_config.json").write_text(json.dumps({"max_seq_length": 20, "do_lower_case": False}))
tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
tokenizer.enable_padding(length=10), tokenizer.enable_truncation(10)
tokenizer.save(str(folder / "tokenizer.json"))
path = str(folder / "onnx/model.onnx")
onnx.save(onnx.load(path), path, save_as_external_data=True, location="model.onnx_data")
(folder / "0_Transformer").mkdir()
for name in ["onnx", "config.json", "model.safetensors", "sentence_bert_config.json", *folder.glob("tokenizer*")]:
    shutil.move(folder / name, folder / "0_Transformer")
modules = json.loads((folder / "modules.json").read_text())
modules[0].update(path="0_Transformer", type="sentence_transformers.models.Transformer")
(folder / "modules.json").write_text(json.dumps(modules))
embed(folder)

# Prompts that are left out of the pooling, and a cased tokenizer whose own file says otherwise.
pooling = st.Pooling(16, ["lasttoken", "cls", "weightedmean"], include_prompt=False)
prompts = {"query": 'Query: "é\\\n', "passage": "the "}
folder = stack("prompts", bert, pooling, st.Normalize(), prompts=prompts, default_prompt_name="query", truncate_dim=40)
edit(folder / "tokenizer_config.json", do_lower_case=False, truncation_side="left")
edit(folder / "sentence_bert_config.json", do_lower_case=True)
edit(folder / "config_sentence_transformers.json", truncate_dim=40)
embed(folder, ["passage", "document"])

# No modules.json and no ONNX file, weights in shards, and positions that start at 2.
config = tf.RobertaConfig(**SIZES, vocab_size=len(BYTES), max_position_embeddings=34)
embed(save("roberta", tf.RobertaModel(config), tf.RobertaTokenizer(BYTES, []), max_shard_size="10KB"), max_length=32)

# A tokenizer.json that keeps trailing spaces, which transformers' class does not.
config = tf.XLMRobertaConfig(**SIZES, vocab_size=len(PIECES), max_position_embeddings=34)
folder = save("xlm", tf.XLMRobertaModel(config), tf.XLMRobertaTokenizer(PIECES, model_max_length=24))
edit(folder / "tokenizer.json", pre_tokenizer={"type": "Metaspace", "replacement": "▁", "add_prefix_space": True})
add_onnx(folder, pad_id=1)
embed(folder)

# A decoder that pads on the left.
config = tf.Qwen3Config(**SIZES, vocab_size=len(BYTES), num_key_value_heads=1, head_dim=8, max_position_embeddings=40)
folder = save("qwen", tf.Qwen3Model(config), tf.RobertaTokenizer(BYTES, [], padding_side="left"))
add_onnx(folder)
embed(stack("decoder", folder, st.Pooling(16, "lasttoken"), st.Normalize()))

# An encoder with no limit on its length.
config = tf.T5Config(vocab_size=len(PIECES), d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2)
folder = save("t5", tf.T5EncoderModel(config), tf.XLMRobertaTokenizer(PIECES))
add_onnx(folder)
embed(stack("unlimited", folder, st.Pooling(16), st.Dense(16, 4, activation_function=torch.nn.Identity())))

# Its convolutions read the padding.
folder = save("convbert", tf.ConvBertModel(tf.ConvBertConfig(**BERT, embedding_size=16)), tf.BertTokenizer(WORD_PIECES))
refusal("padding", folder)
add_onnx(folder, pad_id=None)
embed(folder)

folder = shutil.copytree(bert, ROOT / "incomplete")
weights = load_file(bert / "model.safetensors")
del weights["encoder.layer.0.output.dense.weight"]
save_file(weights, folder / "model.safetensors")
refusal("weights", folder)

model = tf.BertForSequenceClassification(tf.BertConfig(**BERT, num_labels=1))
folder = save("cross", model, tf.BertTokenizer(WORD_PIECES))
add_onnx(folder, "text-classification")
cross = CrossEncoder(str(folder))
answers["scores"] = cross.predict(PAIRS, activation_fn=torch.nn.Identity()).tolist()
cross.save(str(ROOT / "cross_modules"))
shutil.copytree(folder / "onnx", ROOT / "cross_modules/onnx")

# No token_type_ids, and a vocab.txt in place of a tokenizer.json.
config = tf.DistilBertConfig(
    vocab_size=len(WORD_PIECES), dim=16, n_layers=1, n_heads=2, hidden_dim=32, initializer_range=0.4
)
config.id2label, config.max_position_embeddings = (
    dict(enumerate(["one", "two", "three", "four", "five", "six", "seven"])),
    48,
)
folder = save("softmax", tf.DistilBertForSequenceClassification(config), tf.DistilBertTokenizer(WORD_PIECES))
(folder / "tokenizer.json").unlink()
(folder / "vocab.txt").write_text("\n".join(WORD_PIECES) + "\n")
(folder / "tokenizer_config.json").write_text('{"do_lower_case": true, "model_max_length": 40}')
add_onnx(folder, "text-classification")
classify(folder, "text-classification", TEXTS, truncation=True)
for name, problem in [("sigmoid", "multi_label_classification"), ("regression", "regression")]:
    edit(shutil.copytree(folder, ROOT / name) / "config.json", problem_type=problem)
    classify(ROOT / name, "text-classification", TEXTS, truncation=True)

# Smooth, so that two libraries resize it alike, and wide, so that cropping and stretching differ.
y, x = np.mgrid[0:120, 0:240]
picture = np.stack([x, y * 2, 127 + 120 * np.sin(x / 30 + y / 40)], -1).astype("uint8")
Image.fromarray(picture).save(ROOT / "picture.png")
config = tf.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1], num_labels=3)
folder = ROOT / "resnet"
tf.ResNetForImageClassification(config).save_pretrained(folder)
PROCESSORS = {
    "resnet": {
        "feature_extractor_type": "ConvNextFeatureExtractor",
        "size": 32,
        "crop_pct": 0.8,
        "image_std": [0.2, 0.3, 0.4],
    },
    "vit": {"image_processor_type": "ViTImageProcessor", "size": {"height": 32, "width": 32}, "do_normalize": False},
    "deit": {"feature_extractor_type": "DeiTFeatureExtractor", "size": 48, "crop_size": 32, "rescale_factor": 0.005},
    "bit": {"image_processor_type": "BitImageProcessorFast", "size": {"shortest_edge": 40}, "crop_size": 32},
}
answers["pixels"] = {}
for name, processor in PROCESSORS.items():
    if name != "resnet":
        shutil.copytree(ROOT / ("resnet" if name == "vit" else "vit"), ROOT / name)
    if name == "vit":
        add_onnx(ROOT / name, "image-classification", image_shape=(3, 32, 32))
    (ROOT / name / "preprocessor_config.json").write_text(json.dumps(processor))
    pipeline = tf.pipeline("image-classification", str(ROOT / name))
    answers["labels"][name] = [pipeline(str(ROOT / "picture.png"))]
    answers["pixels"][name] = np.ravel(pipeline.image_processor(Image.fromarray(picture))["pixel_values"][0]).tolist()

real = SentenceTransformer(sys.argv[2], device="cpu")
answers["real"] = real.encode([*TEXTS, TEXTS[4] * 4]).tolist()
print(json.dumps(answers))
