//! A bare repository, as a git host would hold it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use git2::{FileMode, Oid, Repository, Signature};

use super::set_of;
use crate::support::yaml;

pub struct Remote {
    pub path: PathBuf,
}

impl Remote {
    pub fn create(path: PathBuf) -> Self {
        Repository::init_bare(&path).unwrap().set_head("refs/heads/main").unwrap();
        Self { path }
    }

    pub fn url(&self) -> String {
        url::Url::from_file_path(&self.path).unwrap().into()
    }

    pub fn open(&self) -> Repository {
        Repository::open_bare(&self.path).unwrap()
    }

    pub fn branches(&self) -> BTreeMap<String, Oid> {
        let repository = self.open();
        let branches = repository.branches(None).unwrap().map(|branch| branch.unwrap().0);
        branches
            .map(|branch| (branch.name().unwrap().unwrap().to_owned(), branch.get().target().unwrap()))
            .collect()
    }

    #[track_caller]
    pub fn tip(&self, branch: &str) -> Oid {
        self.open().refname_to_id(&format!("refs/heads/{branch}")).unwrap()
    }

    pub fn parents(&self, branch: &str) -> Vec<Oid> {
        self.open().find_commit(self.tip(branch)).unwrap().parent_ids().collect()
    }

    pub fn message(&self, branch: &str) -> String {
        String::from_utf8_lossy(self.open().find_commit(self.tip(branch)).unwrap().message_bytes()).into()
    }

    /// The author and the committer.
    pub fn people(&self, branch: &str) -> [String; 2] {
        let repository = self.open();
        let commit = repository.find_commit(self.tip(branch)).unwrap();
        [commit.author().to_string(), commit.committer().to_string()]
    }

    pub fn files(&self, branch: &str) -> BTreeMap<String, String> {
        let repository = self.open();
        let mut index = git2::Index::new().unwrap();
        index.read_tree(&repository.find_commit(self.tip(branch)).unwrap().tree().unwrap()).unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        index
            .iter()
            .map(|file| (text(&file.path), text(repository.find_blob(file.id).unwrap().content())))
            .collect()
    }

    /// Those that have output below `rendered`.
    pub fn clusters(&self, branch: &str) -> Vec<String> {
        let cluster = |path: &String| {
            Some(path.strip_prefix("rendered/")?.strip_suffix("/stackgen/.stackgen-output")?.to_owned())
        };
        self.files(branch).keys().filter_map(cluster).collect()
    }

    /// Of the cluster's first addon.
    #[track_caller]
    pub fn version(&self, branch: &str, cluster: &str) -> String {
        let set = yaml(&self.files(branch)[&set_of(cluster)]);
        let element = &set["spec"]["generators"][0]["list"]["elements"][0];
        element["patch"]["spec"]["sources"][0]["targetRevision"].as_str().unwrap().to_owned()
    }

    /// Someone else's commit.
    pub fn commit(&self, branch: &str, path: &str, text: &str) -> Oid {
        let repository = self.open();
        let parent = self.branches().get(branch).copied();
        let base = match parent {
            Some(parent) => repository.find_commit(parent).unwrap().tree_id(),
            None => repository.treebuilder(None).unwrap().write().unwrap(),
        };
        let tree = git2::build::TreeUpdateBuilder::new()
            .upsert(path, repository.blob(text.as_bytes()).unwrap(), FileMode::Blob)
            .create_updated(&repository, &repository.find_tree(base).unwrap())
            .unwrap();
        self.commit_tree(branch, tree, &Vec::from_iter(parent), "Edit by hand")
    }

    pub fn start_branch(&self, branch: &str, commit: Oid) {
        self.open().reference(&format!("refs/heads/{branch}"), commit, true, "").unwrap();
    }

    /// With a merge commit. `branch` must hold all that `main` does.
    pub fn merge(&self, branch: &str) {
        self.commit_tree("main", self.tree(branch, ""), &[self.tip("main"), self.tip(branch)], "Merge");
    }

    pub fn squash(&self, branch: &str, message: &str) {
        self.commit_tree("main", self.tree(branch, ""), &[self.tip("main")], message);
    }

    /// Someone's change to the last commit, under the same message.
    pub fn amend(&self, branch: &str, path: &str) {
        let (parents, message) = (self.parents(branch), self.message(branch));
        self.commit(branch, path, "theirs");
        let tree = self.tree(branch, "");
        self.start_branch(branch, parents[0]);
        self.commit_tree(branch, tree, &parents, &message);
    }

    pub fn tree(&self, branch: &str, folder: &str) -> Oid {
        self.open().revparse_single(&format!("refs/heads/{branch}:{folder}")).unwrap().id()
    }

    fn commit_tree(&self, branch: &str, tree: Oid, parents: &[Oid], message: &str) -> Oid {
        let repository = self.open();
        let someone = Signature::now("Someone", "someone@example.com").unwrap();
        let parents: Vec<_> = parents.iter().map(|id| repository.find_commit(*id).unwrap()).collect();
        let (name, tree) = (format!("refs/heads/{branch}"), repository.find_tree(tree).unwrap());
        repository.commit(Some(&name), &someone, &someone, message, &tree, &Vec::from_iter(&parents)).unwrap()
    }
}
