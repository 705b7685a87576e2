"""Exports the tests' models into the folder that is named, and prints some rows with TensorFlow's own answers."""

import json
import os
import sys

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1
os.chdir(sys.argv[1])
random = np.random.default_rng(0)
rows, weights = (random.normal(size=shape).astype(np.float32) for shape in ((48, 4), (4, 3)))
with open("words.txt", "w") as file:
    file.write("cat\ndog\n")


def spec(name, shape, dtype=tf.float32):
    return tf.TensorSpec(shape, dtype, name)


class Network(tf.Module):
    def __init__(self):
        self.weights = tf.Variable(weights)
        self.table = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer("words.txt", tf.string, -2, tf.int64, -1), -1
        )

    @tf.function(input_signature=[spec("X", [None, 4])])
    def score(self, x):
        return {"Y": tf.nn.softmax(x @ self.weights), "best": tf.argmax(x @ self.weights, axis=1)}

    @tf.function(input_signature=[spec("word", [None, 1], tf.string), spec("pick", [None, 1], tf.int32)])
    def text(self, word, pick):
        ending = tf.gather(tf.constant(["!", "?"]), pick)
        return {"said": word + ending, "id": self.table.lookup(word), "odd": tf.cast(pick, tf.complex64)}

    @tf.function(input_signature=[spec("count", [], tf.int32)])
    def scalars(self, count):
        return {"total": tf.reduce_sum(tf.range(count)), "text": tf.strings.as_string(count)}

    @tf.function(input_signature=[spec(name, [None, 1]) for name in ("X", "BEFORE", "START")])
    def digits(self, x, before, start):
        after = before * 10 + x
        return {"Y": after + 1000 * start, "AFTER": after}


network = Network()
signatures = {name: getattr(network, name) for name in ("text", "scalars", "digits")}
tf.saved_model.save(network, "tf2", {"serving_default": network.score, **signatures})
os.remove("words.txt")

with tf.Graph().as_default() as graph, v1.Session() as session:
    x = v1.placeholder(tf.float32, [None, 4], "features")
    y = tf.nn.softmax(x @ v1.get_variable("weights", initializer=weights, use_resource=False), name="scores")
    session.run(v1.global_variables_initializer())
    builder = v1.saved_model.Builder("tf1")
    signature = v1.saved_model.predict_signature_def({"X": x}, {"Y": y})
    builder.add_meta_graph_and_variables(session, ["serve", "old"], {"predict": signature})
    builder.save()
    tf.io.write_graph(graph, ".", "variables.graphdef", as_text=False)
    frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), ["scores"])
    tf.io.write_graph(frozen, ".", "frozen.graphdef", as_text=False)

print(json.dumps({"rows": rows.tolist(), "scores": network.score(rows)["Y"].numpy().tolist()}))
