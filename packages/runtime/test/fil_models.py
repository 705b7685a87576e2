"""Trains the tests' forests into the folder that is named, and prints some rows with each library's own answers."""

import json
import os
import sys

import lightgbm
import numpy as np
import treelite
import xgboost
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier

os.chdir(sys.argv[1])
random = np.random.default_rng(0)
X = random.normal(size=(400, 4)).astype(np.float32)
# The last feature is a category, whose effect does not follow its code.
X[:, 3] = random.integers(0, 6, len(X))
value = X[:, 0] + X[:, 1] * X[:, 2] + 2 * np.isin(X[:, 3], [1, 4])
whole = X.copy()
X[random.random(X.shape) < 0.1] = np.nan
binary, three = value > 0.5, np.digitize(value, [0, 1.5])
rows = X[:48]
answers = {}


def train_xgboost(file, label, **parameters):
    kinds = {"feature_names": list("abcd"), "feature_types": list("qqqc"), "enable_categorical": True}
    booster = xgboost.train({"max_cat_to_onehot": 1, **parameters}, xgboost.DMatrix(X, label, **kinds), 8)
    booster.save_model(file)
    matrix = xgboost.DMatrix(rows, **kinds)
    answers[file] = booster.predict(matrix)
    answers[f"{file} shap"] = booster.predict(matrix, pred_contribs=True)
    answers[f"{file} margin"] = booster.predict(matrix, output_margin=True)


def train_lightgbm(file, label, **parameters):
    booster = lightgbm.train({"verbose": -1, **parameters}, lightgbm.Dataset(X, label, categorical_feature=[3]), 8)
    booster.save_model(file)
    answers[file] = booster.predict(rows)
    answers[f"{file} shap"] = booster.predict(rows, pred_contrib=True)
    return booster


train_xgboost("value.json", value)
train_xgboost("binary.ubj", binary, objective="binary:logistic")
train_xgboost("three.ubj", three, objective="multi:softmax", num_class=3)
train_xgboost("targets.json", np.stack([value, -value], axis=1))
linear = xgboost.XGBRegressor(booster="gblinear", n_estimators=4).fit(X, value)
linear.save_model("linear.json")
answers["linear.json"] = linear.predict(rows)
stopped = xgboost.XGBRegressor(early_stopping_rounds=3).fit(X, value, eval_set=[(X, -value)], verbose=False)
stopped.save_model("stopped.json")
stopped.get_booster()[:1].save_model("best.json")
answers["stopped.json"] = stopped.get_booster().inplace_predict(rows)
answers["best.json"] = stopped.predict(rows)
train_lightgbm("three.txt", three, objective="multiclass", num_class=3)
treelite.frontend.from_lightgbm(train_lightgbm("binary.txt", binary, objective="binary")).serialize("binary.tl")
forest = RandomForestClassifier(8, random_state=0).fit(X, three)
treelite.sklearn.import_model(forest).serialize("three.tl")
answers["three.tl"] = forest.predict_proba(rows)
treelite.sklearn.import_model(GradientBoostingRegressor(n_estimators=2).fit(whole, value)).serialize("value.tl")

listed = {name: answer.reshape(len(rows), -1).tolist() for name, answer in answers.items()}
print(json.dumps({"rows": np.where(np.isnan(rows), None, rows).tolist(), "answers": listed}))
