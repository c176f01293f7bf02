//! A Helm repository and an OCI registry on loopback. tests/e2e uses real ones.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::json;

use super::{Chart, digest};
use crate::support::yaml;

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// With its query.
    pub path: String,
    pub authorization: Option<String>,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, headers: String::new(), body: Vec::new() }
    }

    pub fn of(body: impl AsRef<[u8]>) -> Self {
        Self { body: body.as_ref().into(), ..Self::status(200) }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }
}

type Hook = Arc<dyn Fn(&Call) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct State {
    files: BTreeMap<String, Vec<u8>>,
    calls: Vec<Call>,
    hook: Option<Hook>,
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Server {
    /// It serves until the tests end.
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let shared = server.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = shared.clone();
                std::thread::spawn(move || server.answer(stream));
            }
        });
        server
    }

    pub fn with(charts: &[Chart]) -> Self {
        let server = Self::new();
        server.publish(charts);
        server
    }

    /// Replaces the index. Its URLs are relative.
    pub fn publish(&self, charts: &[Chart]) {
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for chart in charts {
            let (mut entry, archive) = (yaml(&chart.chart_yaml()), chart.archive());
            let file = format!("files/{}-{}.tgz", chart.name, chart.version);
            (entry["urls"], entry["digest"]) = (json!([file]), json!(digest(&archive)[7..]));
            self.put(&format!("/{file}"), archive);
            entries.entry(&chart.name).or_default().push(entry);
        }
        self.put(
            "/index.yaml",
            serde_yaml::to_string(&json!({"apiVersion": "v1", "entries": entries})).unwrap(),
        );
    }

    /// Into the registry at `oci()`.
    pub fn push(&self, chart: &Chart) {
        let blob = |kind: &str, bytes: Vec<u8>| {
            self.put(&format!("/v2/charts/{}/blobs/{}", chart.name, digest(&bytes)), &bytes);
            json!({"mediaType": format!("application/vnd.cncf.helm.{kind}"), "digest": digest(&bytes)})
        };
        let manifest = json!({
            "config": blob("config.v1+json", yaml(&chart.chart_yaml()).to_string().into()),
            "layers": [blob("chart.provenance.v1.prov", "signed".into()), blob("chart.content.v1.tar+gzip", chart.archive())],
        });
        let tag = chart.version.replace('+', "_");
        self.put(&format!("/v2/charts/{}/manifests/{tag}", chart.name), manifest.to_string());
    }

    pub fn host(&self) -> &str {
        &self.url["http://".len()..]
    }

    pub fn oci(&self) -> String {
        format!("oci://{}/charts", self.host())
    }

    pub fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        self.state.lock().unwrap().files.insert(path.to_owned(), bytes.as_ref().into());
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Vec<u8> {
        self.state.lock().unwrap().files[path].clone()
    }

    /// `hook` sees each call first.
    pub fn intercept(&self, hook: impl Fn(&Call) -> Option<Reply> + Send + Sync + 'static) {
        self.state.lock().unwrap().hook = Some(Arc::new(hook));
    }

    /// As a firewall's proxy would. A closed port might be taken by another test.
    pub fn block(&self) {
        self.intercept(|_| Some(Reply::status(451)));
    }

    /// Those since it was last asked.
    pub fn calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.state.lock().unwrap().calls)
    }

    fn answer(&self, mut stream: TcpStream) {
        let Some(call) = read_call(&stream) else { return };
        self.state.lock().unwrap().calls.push(call.clone());
        let hook = self.state.lock().unwrap().hook.clone();
        let Reply { status, headers, body } =
            hook.and_then(|hook| hook(&call)).unwrap_or_else(|| self.usual(&call));
        let head = format!(
            "HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\nconnection: close\r\n\r\n",
            body.len()
        );
        let _ = stream.write_all(&[head.into_bytes(), body].concat());
    }

    fn usual(&self, Call { method, path, body, .. }: &Call) -> Reply {
        let files = &mut self.state.lock().unwrap().files;
        match (method.as_str(), path.split_once("tags/list")) {
            ("POST", _) => Reply::status(202).header("location", &format!("{path}?state=1")),
            ("PUT", _) => {
                files.insert(path.replace("uploads/?state=1&digest=sha256%3A", "sha256:"), body.clone());
                Reply::status(201)
            }
            // Two tags on each page.
            (_, Some((base, query))) => {
                let (manifests, last) = (format!("{base}manifests/"), query.trim_start_matches("?last="));
                let tags = files.keys().filter_map(|path| path.strip_prefix(&manifests));
                let tags: Vec<&str> = tags.filter(|tag| *tag > last).take(2).collect();
                let page = Reply::of(json!({"tags": tags}).to_string());
                match tags[..] {
                    [_, last] => page.header("link", &format!("<{base}tags/list?last={last}>; rel=\"next\"")),
                    _ => page,
                }
            }
            _ => files.get(path).map_or(Reply::status(404), Reply::of),
        }
    }
}

fn read_call(stream: &TcpStream) -> Option<Call> {
    let mut reader = BufReader::new(stream);
    // A client tries TLS first.
    reader.fill_buf().ok()?.first().filter(|first| first.is_ascii_uppercase())?;
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let mut words = head.first()?.split(' ').map(str::to_owned);
    let authorization = header("authorization").map(str::to_owned);
    Some(Call { method: words.next()?, path: words.next()?, authorization, body })
}
