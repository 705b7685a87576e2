"""OpenAI's Python client and LangChain, against the models of openai-support.ts."""

import contextlib
import io
import json
import math
import os
import unittest

import openai
from langchain_core.messages import HumanMessage, ToolMessage
from langchain_openai import ChatOpenAI, OpenAI, OpenAIEmbeddings
from pydantic import BaseModel

SERVER = {"base_url": f"http://{os.environ['HTTP_ADDRESS']}/v1", "api_key": "none", "max_retries": 0}
client = openai.OpenAI(**SERVER)


class Place(BaseModel):
    """A place."""

    city: str


def user(content):
    return [{"role": "user", "content": content}]


class OpenAiClient(unittest.TestCase):
    def test_models(self):
        self.assertIn("org/generator", [model.id for model in client.models.list()])
        self.assertEqual(client.models.retrieve("org/generator").id, "org/generator")

    def test_embeddings(self):
        answer = client.embeddings.create(model="embedder", input=["x", "yy"], extra_body={"prompt_name": "raw"})
        self.assertEqual([item.embedding for item in answer.data], [[4, 114, 1, 2], [5, 114, 1, 2]])
        self.assertEqual(answer.usage.total_tokens, 9)

    def test_chat(self):
        options = {"max_tokens": 2, "stream_options": {"include_usage": True}}
        with client.chat.completions.stream(model="chat", messages=user("a b"), **options) as stream:
            answer = stream.get_final_completion()
        self.assertEqual((answer.choices[0].message.content, answer.usage.completion_tokens), ("a b", 2))
        answer = client.chat.completions.parse(model="chat", messages=user("Oslo"), response_format=Place)
        self.assertEqual(answer.choices[0].message.parsed, Place(city="Oslo"))

    def test_errors(self):
        with self.assertRaises(openai.BadRequestError) as caught:
            client.chat.completions.create(model="chat", messages=user("a"), reasoning_effort="high")
        self.assertEqual(caught.exception.param, "reasoning_effort")
        with self.assertRaises(openai.NotFoundError):
            client.completions.create(model="absent", prompt="a")
        with self.assertRaisesRegex(openai.APIError, "told to fail"):
            list(client.completions.create(model="chat", prompt="a fail", stream=True))


class LangChain(unittest.TestCase):
    chat = ChatOpenAI(model="chat", stream_usage=True, **SERVER)

    def test_embeddings(self):
        embeddings = OpenAIEmbeddings(model="embedder", check_embedding_ctx_length=False, dimensions=2, **SERVER)
        self.assertAlmostEqual(math.hypot(*embeddings.embed_query("a cat")), 1, places=6)

    def test_stream(self):
        first, *rest = self.chat.stream("one two three")
        whole = sum(rest, first)
        self.assertEqual((first.content, whole.content), ("one", "one two three"))
        self.assertEqual(whole.usage_metadata["output_tokens"], 3)
        self.assertEqual(whole.response_metadata["finish_reason"], "stop")

    def test_tools(self):
        chat = self.chat.bind_tools([Place])
        first, *rest = chat.stream("Oslo")
        for asked in (chat.invoke("Oslo"), sum(rest, first)):
            (call,) = asked.tool_calls
            self.assertEqual((call["name"], call["args"]), ("Place", {"city": "Oslo"}))
            result = ToolMessage("rain", tool_call_id=call["id"])
            self.assertEqual(chat.invoke([HumanMessage("Oslo"), asked, result]).content, "rain")

    def test_structured_output(self):
        for method in ("json_schema", "json_mode", "function_calling"):
            self.assertEqual(self.chat.with_structured_output(Place, method=method).invoke("Oslo"), Place(city="Oslo"))

    def test_completions(self):
        self.assertEqual(OpenAI(model="chat", **SERVER).batch(["a b", "c"]), ["a b", "c"])


class Manual(unittest.TestCase):
    def test_blocks(self):
        printed = io.StringIO()
        with contextlib.redirect_stdout(printed):
            for code in json.loads(os.environ["MANUAL"]):
                exec(code, {})  # noqa: S102
        self.assertEqual(printed.getvalue(), "2 10\nSay hello2\nSay hello\n")

    def test_model(self):
        chunks = client.chat.completions.create(model="example/parrot", messages=user("a b"), stream=True)
        self.assertEqual([chunk.choices[0].delta.content for chunk in chunks], ["a", " b", None])


if __name__ == "__main__":
    unittest.main()
