"""The tables against which patches are checked match the engines' CRDs."""

import yaml

import fields
from support.argocd import argocd_crds
from support.documents import assert_same, load_all
from support.flux import flux_crds


def test_tables_match_the_crds() -> None:
    derived = fields.tables([*load_all(argocd_crds()), *flux_crds()])
    committed = {path.stem: yaml.safe_load(path.read_text()) for path in fields.TABLES.iterdir()}
    assert sorted(derived) == sorted(fields.KINDS)
    assert_same(committed, derived)
