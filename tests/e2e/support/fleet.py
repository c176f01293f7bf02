"""A fleet's repository, and the stackgen under test."""

from pathlib import Path
from typing import Any, Self

from .documents import Object, load_all
from .process import Argument, Result, run
from .repository import Repository

PROJECT = Path(__file__).resolve().parents[3]


class Fleet(Repository):
    def configure(self, **settings: Any) -> Self:
        """Writes stackgen.yaml, with `gitops` pointing at this repository's origin."""
        gitops = {"git": {"repositoryUrl": self.url}}
        return self.write({"stackgen.yaml": {"apiVersion": "stackgen/v1", "gitops": gitops, **settings}})

    def cluster(self, name: str, **layer: Any) -> Self:
        return self.write({f"clusters/{name}.yaml": {"kubernetesVersion": "1.34", **layer}})

    def run(self, *arguments: Argument, check: bool = True) -> Result:
        return run("stackgen", *arguments, cwd=self.root, check=check)

    def release(self, *flags: str) -> str:
        """Renders, commits and pushes, and returns the commit's id."""
        self.run("render", "--write", *flags)
        commit = self.commit("Render")
        self.push()
        return commit

    def argocd_values(self, cluster: str) -> dict[str, str]:
        """By release name, the text that Argo CD would give Helm."""
        (application_set,) = load_all(self.run("render", "--cluster", cluster, "--engine", "argocd").stdout)
        sources = (source for element in elements(application_set) for source in element["patch"]["spec"]["sources"])
        return {
            source["helm"]["releaseName"]: source["helm"].get("values", "") for source in sources if "helm" in source
        }


def elements(application_set: Object) -> list[Object]:
    return application_set["spec"]["generators"][0]["list"]["elements"]
