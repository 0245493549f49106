"""Explanations, suggestions and updates, which are those of the command line."""

import io

import numpy as np
import pandas as pd
import pytest
import qmal


@pytest.mark.parametrize("kind", ["forest", "rbf-svm"])
def test_contributions_add_up_and_are_the_command_lines(kind, apps, command):
    X, y, _ = apps
    model = qmal.Classical(model=kind).fit((X * 100)[:200], y[:200])
    rows = (X * 100)[200:205].copy()
    rows.iloc[4] = np.nan
    *found, unusable = model.explain(rows, top=None)
    assert unusable is None
    assert [why.label for why in found] == list(model.predict(rows[:4]))
    sums = [why.base + sum(reason.contribution for reason in why.reasons) for why in found]
    assert sums == pytest.approx(model.predict_proba(rows[:4]).max(axis=1))

    model.save(command.folder / "model")
    rows[:4].to_csv(command.folder / "rows.csv", index=False)
    printed = pd.read_csv(io.StringIO(command("explain", "model", "rows.csv", "--all")))
    reasons = pd.DataFrame([reason for why in found for reason in why.reasons])
    assert set(reasons.value) == {0, 100}
    pd.testing.assert_frame_equal(reasons, printed[reasons.columns], check_dtype=False)


def test_suggestions_and_an_update_are_the_command_lines(apps, command):
    X, y, _ = apps
    X = X.assign(size=np.arange(600) * 7 % 50, constant=1.0)
    model = qmal.Classical(model="boosted", trees=12, random_state=3).fit(X[:200], y[:200])
    pool, picked = X[200:], model.suggest(X[200:], 10)
    labelled = np.r_[:200, 200 + picked]
    update = model.update(X.iloc[labelled], y.iloc[labelled], pool=pool)
    assert (update.old_rows, update.new_rows) == (200, 10) and update.pseudo_labels > 0
    before, after = model.predict(pool), update.model.predict(pool)
    assert update.changes == [(at, before[at], after[at]) for at in np.flatnonzero(before != after)]

    model.save(command.folder / "model")
    pool.to_csv(command.folder / "pool.csv", index=False)
    X.assign(label=y).iloc[labelled].to_csv(command.folder / "labelled.csv", index=False)
    suggested = pd.read_csv(io.StringIO(command("suggest", "model", "pool.csv", "--count=10")))
    assert list(suggested.row) == list(picked)
    command("update", "model", "labelled.csv", "--pool=pool.csv", "--out=new", "--keep=size")
    from_file = qmal.load(command.folder / "new")
    assert from_file.predict_proba(pool) == pytest.approx(update.model.predict_proba(pool))
    with pytest.raises(ValueError, match=r"lacks 1 of the 200 .*forget"):
        model.update(X[1:200], y[1:200])
