"""Prints transformers' prompt and greedy answer for each conversation: FOLDER CONVERSATIONS_JSON MAX_TOKENS."""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

torch.set_num_threads(1)
folder, conversations, max_tokens = sys.argv[1:]
# From version 5, AutoTokenizer puts GPT-2's rules in place of those in tokenizer.json, which split off digits first.
tokenizer = PreTrainedTokenizerFast.from_pretrained(folder)
model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
answers = []
for messages in json.loads(conversations):
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_dict=True, return_tensors="pt")
    ids = prompt["input_ids"][0].tolist()
    new = model.generate(**prompt, do_sample=False, max_new_tokens=int(max_tokens))[0, len(ids) :]
    answers.append({"ids": ids, "text": tokenizer.decode(new, skip_special_tokens=True), "outputTokens": len(new)})
print(json.dumps(answers))
