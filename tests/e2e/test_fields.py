"""The tables against which patches are checked match the engines' CRDs."""

import yaml

import fields
from support.argocd import argocd_crds
from support.documents import assert_same, load_all
from support.flux import flux_crds


def test_tables_match_the_crds() -> None:
    pinned = [(fields.ARGOCD_KINDS, (3, 4), load_all(argocd_crds())), (fields.FLUX_KINDS, (2, 8), flux_crds())]
    for kinds, version, crds in pinned:
        assert_same({kind: fields.committed_for(kind, version) for kind in kinds}, fields.tables(crds))


def test_the_table_of_any_version_holds_those_of_all() -> None:
    for kind in fields.ARGOCD_KINDS + fields.FLUX_KINDS:
        assert_same(yaml.safe_load((fields.TABLES / kind / "any.yaml").read_text()), fields.of_any_version(kind))
