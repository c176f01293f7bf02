//! GitHub's and GitLab's REST APIs on loopback, as their documentation describes them.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::Site;
use super::remote::Remote;
use crate::support::Run;

pub const TOKEN: &str = "the-right-token";
/// Whose token it is. Every other owner is an organisation or a group.
pub const USER: &str = "alice";
pub const KINDS: [Kind; 2] = [Kind::Github, Kind::Gitlab];
const PROJECT_ID: u64 = 7;
const PAGE_SIZE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Github,
    Gitlab,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

pub struct Reply {
    status: u16,
    headers: String,
    body: Value,
}

impl Reply {
    pub fn new(status: u16, body: Value) -> Self {
        Self { status, headers: String::new(), body }
    }

    pub fn message(status: u16, text: &str) -> Self {
        Self::new(status, json!({"message": text}))
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }
}

/// Serves one request on each connection until the tests end, and returns its origin.
pub fn serve(answer: impl Fn(Call) -> Reply + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let Some(Reply { status, headers, body }) = read_call(&stream).map(&answer) else { continue };
            let body = body.to_string();
            let fixed = format!("content-type: application/json\r\ncontent-length: {}", body.len());
            let _ =
                write!(stream, "HTTP/1.1 {status} X\r\n{headers}{fixed}\r\nconnection: close\r\n\r\n{body}");
        }
    });
    origin
}

fn read_call(stream: &TcpStream) -> Option<Call> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ');
    let (method, target) = (words.next()?.to_owned(), words.next()?);
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, _> =
        headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let query = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    Some(Call {
        method,
        path: path.to_owned(),
        query,
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

/// A pull or merge request.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub head: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub is_closed: bool,
    pub is_from_fork: bool,
}

impl Request {
    pub fn of(head: &str, base: &str) -> Self {
        Self { head: head.to_owned(), base: base.to_owned(), ..Self::default() }
    }
}

pub struct State {
    kind: Kind,
    folder: PathBuf,
    /// `owner/name` of the one repository, once it exists.
    pub project: Option<String>,
    pub former_name: Option<String>,
    /// Numbered from 1.
    pub requests: Vec<Request>,
    pub ignores_filters: bool,
    /// Given to the next calls in place of the usual replies.
    pub next_replies: VecDeque<Reply>,
    /// Happens just before the next GET is looked at.
    pub before_get: Option<fn(&mut State)>,
    /// Happens just before the next POST is looked at.
    pub before_post: Option<fn(&mut State)>,
    pub calls: Vec<Call>,
}

impl State {
    pub fn create(&mut self, name: &str) -> Reply {
        Remote::create(self.folder.join(format!("{name}.git")));
        self.project = Some(name.to_owned());
        Reply::new(201, self.project_json())
    }

    /// Method and path of each call that is not a GET.
    pub fn writes(&self) -> Vec<String> {
        let writes = self.calls.iter().filter(|call| call.method != "GET");
        writes.map(|call| format!("{} {}", call.method, call.path)).collect()
    }

    fn answer(&mut self, call: Call) -> Reply {
        self.calls.push(call.clone());
        let event = match call.method.as_str() {
            "GET" => self.before_get.take(),
            "POST" => self.before_post.take(),
            _ => None,
        };
        if let Some(event) = event {
            event(self);
        }
        if let Some(reply) = self.next_replies.pop_front() {
            return reply;
        }
        let given = call.headers.get("authorization").cloned().unwrap_or_default();
        if given != format!("Bearer {TOKEN}") {
            return Reply::message(401, &format!("Bad credentials: {given}"));
        }
        let parts: Vec<&str> = call.path.split('/').skip(2).collect();
        let reply = match self.kind {
            Kind::Github => self.github(&call, &parts),
            Kind::Gitlab => self.gitlab(&call, &parts),
        };
        reply.unwrap_or_else(|| Reply::message(404, "Not Found"))
    }

    fn github(&mut self, call: &Call, parts: &[&str]) -> Option<Reply> {
        if !call.headers.contains_key("user-agent") {
            return Some(Reply::message(403, "Please make sure your request has a User-Agent header"));
        }
        let name = call.body["name"].as_str().unwrap_or_default();
        Some(match (call.method.as_str(), parts) {
            ("GET", ["user"]) => Reply::new(200, json!({"login": USER})),
            ("POST", [.., "repos"]) if self.project.is_some() => unprocessable("name already exists"),
            ("POST", ["user", "repos"]) => self.create(&format!("{USER}/{name}")),
            ("POST", ["orgs", owner, "repos"]) if *owner != USER => self.create(&format!("{owner}/{name}")),
            ("GET", ["repositories", _]) => Reply::new(200, self.project_json()),
            (method, ["repos", owner, name, rest @ ..]) => match (Some(format!("{owner}/{name}")), rest) {
                (name, _) if name == self.former_name => {
                    let location = format!("/api/repositories/{PROJECT_ID}");
                    Reply::message(if method == "GET" { 301 } else { 307 }, "Moved")
                        .header("location", &location)
                }
                (name, _) if name != self.project => return None,
                (_, []) => Reply::new(200, self.project_json()),
                (_, ["pulls", number @ ..]) => self.requests(call, number)?,
                _ => return None,
            },
            _ => return None,
        })
    }

    fn gitlab(&mut self, call: &Call, parts: &[&str]) -> Option<Reply> {
        let namespaces = [USER, "acme", "acme/platform"];
        Some(match (call.method.as_str(), parts) {
            ("GET", ["namespaces", path]) => {
                let id = namespaces.iter().position(|name| *name == path.replace("%2F", "/"))?;
                Reply::new(200, json!({"id": id}))
            }
            ("POST", ["projects"]) if self.project.is_some() => {
                Reply::new(400, json!({"message": {"name": ["has already been taken"]}}))
            }
            ("POST", ["projects"]) => {
                let owner = namespaces[call.body["namespace_id"].as_u64().unwrap_or(0) as usize];
                self.create(&format!("{owner}/{}", call.body["path"].as_str()?))
            }
            (method, ["projects", id, rest @ ..]) => match (Some(id.replace("%2F", "/")), rest) {
                (name, _) if name == self.former_name && method != "GET" => Reply::message(405, "Moved"),
                (name, _) if name == self.former_name => {
                    Reply::message(301, "Moved").header("location", &format!("/api/projects/{PROJECT_ID}"))
                }
                (name, _) if name != self.project && *id != PROJECT_ID.to_string() => return None,
                (_, []) => Reply::new(200, self.project_json()),
                (_, ["merge_requests", number @ ..]) => self.requests(call, number)?,
                _ => return None,
            },
            _ => return None,
        })
    }

    fn project_json(&self) -> Value {
        match self.kind {
            Kind::Github => json!({"id": PROJECT_ID, "full_name": self.project}),
            Kind::Gitlab => json!({"id": PROJECT_ID, "path_with_namespace": self.project}),
        }
    }

    fn requests(&mut self, call: &Call, number: &[&str]) -> Option<Reply> {
        let (head, base, body, update) = match self.kind {
            Kind::Github => ("head", "base", "body", "PATCH"),
            Kind::Gitlab => ("source_branch", "target_branch", "description", "PUT"),
        };
        let field = |key: &str| call.body[key].as_str().map(str::to_owned);
        match (call.method.as_str(), number) {
            ("GET", []) => Some(self.list(call)),
            ("POST", []) => {
                let new = Request {
                    title: field("title")?,
                    body: field(body)?,
                    ..Request::of(&field(head)?, &field(base)?)
                };
                let is_same = |old: &Request| {
                    (&old.head, &old.base) == (&new.head, &new.base) && !old.is_closed && !old.is_from_fork
                };
                Some(match (self.requests.iter().any(is_same), self.kind) {
                    (true, Kind::Github) => unprocessable("A pull request already exists"),
                    (true, Kind::Gitlab) => {
                        Reply::new(409, json!({"message": ["Another open merge request already exists"]}))
                    }
                    (false, Kind::Github) if new.body.chars().count() > 65_536 => {
                        unprocessable("body is too long")
                    }
                    (false, _) => {
                        self.requests.push(new);
                        Reply::new(201, self.request_json(self.requests.len() - 1))
                    }
                })
            }
            (method, [number]) if method == update => {
                let index = number.parse::<usize>().ok()? - 1;
                let request = self.requests.get_mut(index)?;
                request.title = field("title").unwrap_or(request.title.clone());
                request.body = field(body).unwrap_or(request.body.clone());
                request.is_closed |= match self.kind {
                    Kind::Github => call.body["state"] == "closed",
                    Kind::Gitlab => call.body["state_event"] == "close",
                };
                Some(Reply::new(200, self.request_json(index)))
            }
            _ => None,
        }
    }

    fn list(&self, call: &Call) -> Reply {
        let asked = |key: &str| call.query.get(key).map(String::as_str);
        let (head, shows_closed) = match self.kind {
            // Without `OWNER:`, GitHub ignores the filter.
            Kind::Github => {
                (asked("head").and_then(|head| Some(head.split_once(':')?.1)), asked("state") == Some("all"))
            }
            Kind::Gitlab => (asked("source_branch"), asked("state") != Some("opened")),
        };
        let is_listed = |request: &Request| {
            (shows_closed || !request.is_closed)
                && (self.ignores_filters || head.is_none_or(|head| head == request.head))
        };
        let listed = (0..self.requests.len()).filter(|index| is_listed(&self.requests[*index]));
        let listed: Vec<Value> = listed.map(|index| self.request_json(index)).collect();
        let page: usize = asked("page").map_or(1, |page| page.parse().unwrap());
        let reply = Reply::new(200, json!(listed.chunks(PAGE_SIZE).nth(page - 1).unwrap_or_default()));
        if page * PAGE_SIZE >= listed.len() {
            return reply;
        }
        let link = |page: usize, relation: &str| {
            let mut query = call.query.clone();
            query.insert("page".to_owned(), page.to_string());
            let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
            format!("<http://{}{}?{query}>; rel=\"{relation}\"", call.headers["host"], call.path)
        };
        reply.header("link", &format!("{}, {}", link(1, "first"), link(page + 1, "next")))
    }

    fn request_json(&self, index: usize) -> Value {
        let Request { head, base, is_from_fork, .. } = &self.requests[index];
        let (number, source) = (index + 1, PROJECT_ID + u64::from(*is_from_fork));
        let (id, url) = (9000 + number, format!("https://host.invalid/requests/{number}"));
        match self.kind {
            Kind::Github => json!({
                "id": id, "number": number, "html_url": url,
                "head": {"ref": head, "repo": {"id": source}}, "base": {"ref": base, "repo": {"id": PROJECT_ID}},
            }),
            Kind::Gitlab => json!({
                "id": id, "iid": number, "web_url": url,
                "source_branch": head, "target_branch": base, "source_project_id": source,
            }),
        }
    }
}

fn unprocessable(reason: &str) -> Reply {
    Reply::new(422, json!({"message": "Validation Failed", "errors": [{"message": reason}]}))
}

/// A fleet whose target is `OWNER/fleet` on a stand-in. Its git side is a folder.
pub struct Hosted {
    pub site: Site,
    state: Arc<Mutex<State>>,
}

impl Hosted {
    /// The repository does not exist. `keys` are further ones of the provider.
    pub fn new(kind: Kind, owner: &str, keys: &str) -> Self {
        let mut site = Site::new();
        let folder = site.root.with_file_name("host");
        let url = Remote { path: folder.clone() }.url();
        site.remote = Remote { path: folder.join(format!("{owner}/fleet.git")) };
        let state = Arc::new(Mutex::new(State {
            kind,
            folder,
            project: None,
            former_name: None,
            requests: Vec::new(),
            ignores_filters: false,
            next_replies: VecDeque::new(),
            before_get: None,
            before_post: None,
            calls: Vec::new(),
        }));
        let shared = Arc::clone(&state);
        let api = serve(move |call| shared.lock().unwrap().answer(call));
        let provider = format!("{kind:?}").to_lowercase();
        site.gitops(&format!(
            "{provider}: {{owner: {owner}, repository: fleet, url: '{url}', apiUrl: '{api}/api', {keys}}}"
        ));
        site.commit();
        Self { site, state }
    }

    /// `acme/fleet` exists, and is empty.
    pub fn existing(kind: Kind) -> Self {
        let hosted = Self::new(kind, "acme", "");
        hosted.state().create("acme/fleet");
        hosted
    }

    /// 1.0.0 is published, and 2.0.0 committed.
    pub fn behind(kind: Kind) -> Self {
        let hosted = Self::existing(kind);
        hosted.run("publish").ok();
        hosted.site.release("2.0.0");
        hosted.state().calls.clear();
        hosted
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.site.run_with(arguments, &[("STACKGEN_GIT_TOKEN", TOKEN)]).never_shows(TOKEN)
    }
}
