//! The HTTP requests that create, find and read a batch. None is retried here.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Method, RequestBuilder, Response, Url};
use serde_json::Value;

use super::{End, Limits, Location, Outcome, Protocol, State, protocol};
use crate::model::ModelError;
use crate::model::ModelErrorKind::{Malformed, Timeout};
use crate::model::provider::endpoint::{Endpoint, shown};
use crate::model::provider::failure::Failure;
use crate::model::provider::failure::key::Blame;
use crate::secret::excerpt;
use crate::value::quote_big_integers;

/// How long the server may be silent, and how slow an upload may be.
const MAX_WAIT: Duration = Duration::from_secs(120);
const SLOWEST_BYTES_A_SECOND: u64 = 50_000;
/// For a JSON value, which can hold all of a batch's results.
const MAX_VALUE_BYTES: usize = 1 << 30;
const MAX_REDIRECTS: usize = 3;
const MAX_PAGES: usize = 100;
/// No entry holds it, since JSON has no raw line break to stand before it.
const BOUNDARY: &str = "fml-batch-boundary";

/// The batch API that goes with one model's address and key.
pub(crate) struct BatchApi {
    protocol: &'static dyn Protocol,
    endpoint: Arc<Endpoint>,
    root: Url,
    /// The path of a single request, below the API's root.
    single_path: String,
    pub(in crate::model) version: Option<(&'static str, &'static str)>,
}

/// All that a batch has given.
pub(crate) struct Results {
    pub by_id: HashMap<String, Outcome>,
    /// For every other request.
    pub rest: Outcome,
}

impl BatchApi {
    /// `single` is where a request by itself goes.
    pub(in crate::model::provider) fn new(endpoint: &Arc<Endpoint>, single: &Url) -> Option<Self> {
        let protocol = protocol(endpoint.provider.dialect).filter(|_| !endpoint.is_vertex())?;
        let (root_path, single_path) = protocol.split(single.path())?;
        let mut root = single.clone();
        root.set_path(&format!("{root_path}/"));
        let (endpoint, single_path) = (Arc::clone(endpoint), single_path.to_owned());
        Some(Self { protocol, endpoint, root, single_path, version: None })
    }

    pub(in crate::model) fn limits(&self) -> Limits {
        self.protocol.limits()
    }

    /// What `create` takes for these requests, each an id and a body. It buys nothing.
    pub(crate) async fn prepare<'a>(
        &self,
        requests: impl Iterator<Item = (String, &'a str)>,
    ) -> Result<String, ModelError> {
        let entries = requests.map(|(id, body)| self.protocol.entry(&id, body));
        let Some(files) = self.protocol.upload() else {
            return Ok(entries.reduce(|all, entry| all + "," + &entry).unwrap_or_default());
        };
        let part =
            |name| format!("--{BOUNDARY}\r\nContent-Disposition: form-data; name={name}\r\n");
        let mut form = part("\"purpose\"") + "\r\nbatch\r\n";
        form += &part("\"file\"; filename=\"requests.jsonl\"");
        form += "Content-Type: application/jsonl\r\n\r\n";
        form.extend(entries.map(|entry| entry + "\n"));
        form += &format!("\r\n--{BOUNDARY}--\r\n");
        let media_type = HeaderValue::try_from(format!("multipart/form-data; boundary={BOUNDARY}"));
        let headers = media_type.map(|it| (CONTENT_TYPE, it)).into_iter().collect();
        self.post(&files, headers, form, "id").await
    }

    /// Gives the provider's id for the batch.
    pub(crate) async fn create(&self, name: &str, prepared: &str) -> Result<String, ModelError> {
        let (location, body) = self.protocol.create(&self.single_path, name, prepared);
        self.post(&location, HeaderMap::new(), body, self.protocol.id_field()).await
    }

    /// `None` while the batch is under way.
    pub(crate) async fn results(&self, id: &str) -> Result<Option<Results>, ModelError> {
        let gone = Outcome::Unrun("the provider no longer has its batch");
        let url = self.url(&self.protocol.batch(id));
        let Some(batch) = self.get(&url).await? else {
            return Ok(Some(Results { by_id: HashMap::new(), rest: gone }));
        };
        let state = self.protocol.state(id, self.json(&url, batch).await?);
        let State::Over(End { files, inline, mut rest }) = state.ok_or_else(|| unexpected(&url))?
        else {
            return Ok(None);
        };
        let mut by_id: HashMap<_, _> =
            inline.into_iter().filter_map(|it| self.protocol.result(it)).collect();
        for url in files.iter().map(|file| self.url(file)) {
            let Some(file) = self.get(&url).await? else {
                rest = gone.clone();
                continue;
            };
            // A line that cannot be read may be a paid answer, which must not be bought again.
            let add = |line: &[u8]| {
                let (id, outcome) = self.protocol.result(parse(line))?;
                by_id.insert(id, outcome);
                Some(())
            };
            self.read_lines(&url, file, add).await?;
        }
        Ok(Some(Results { by_id, rest }))
    }

    /// The ids of the batches that may be the one of this name and size, and whether that is sure.
    pub(crate) async fn find(
        &self,
        name: &str,
        requests: usize,
    ) -> Result<(Vec<String>, bool), ModelError> {
        let (mut found, mut cursor, is_sure) = (Vec::new(), None, self.protocol.keeps_names());
        for _ in 0..MAX_PAGES {
            let url = self.url(&self.protocol.list(cursor));
            let page = self.get(&url).await?.ok_or_else(|| unexpected(&url).transient(false))?;
            let page = self.protocol.page(&self.json(&url, page).await?, name, requests);
            let page = page.ok_or_else(|| unexpected(&url).transient(false))?;
            found.extend(page.candidates);
            cursor = page.next.filter(|_| found.is_empty() || !is_sure);
            if cursor.is_none() {
                break;
            }
        }
        Ok((found, is_sure))
    }

    fn url(&self, Location { path, query, given }: &Location) -> Url {
        // The key goes to no other server.
        let given = given.as_ref().and_then(|url| self.root.join(url).ok());
        given.filter(|url| url.origin() == self.root.origin()).unwrap_or_else(|| {
            let mut url = self.root.clone();
            url.set_path(&[self.root.path(), path].concat());
            for (name, value) in query {
                url.query_pairs_mut().append_pair(name, value);
            }
            url
        })
    }

    fn request(&self, method: Method, url: &Url) -> Result<RequestBuilder, ModelError> {
        let request = self.endpoint.request(method, url)?;
        Ok(self
            .version
            .into_iter()
            .fold(request, |request, (name, value)| request.header(name, value)))
    }

    /// Gives one field of the response.
    async fn post(
        &self,
        to: &Location,
        headers: HeaderMap,
        body: String,
        field: &str,
    ) -> Result<String, ModelError> {
        let url = self.url(to);
        let max_wait = MAX_WAIT + Duration::from_secs(body.len() as u64 / SLOWEST_BYTES_A_SECOND);
        let sending = self.request(Method::POST, &url)?.headers(headers).body(body).send();
        let response = self.checked(&url, self.wait(&url, max_wait, sending).await?).await?;
        let created = self.json(&url, response).await?;
        created[field].as_str().map(str::to_owned).ok_or_else(|| unexpected(&url))
    }

    /// `None` if there is no such thing.
    async fn get(&self, url: &Url) -> Result<Option<Response>, ModelError> {
        let (mut url, mut redirects) = (url.clone(), 0);
        loop {
            let response =
                self.wait(&url, MAX_WAIT, self.request(Method::GET, &url)?.send()).await?;
            let location =
                response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            match location.and_then(|it| url.join(it.to_str().ok()?).ok()) {
                Some(next) if next.origin() == url.origin() && redirects < MAX_REDIRECTS => {
                    (url, redirects) = (next, redirects + 1);
                }
                _ if response.status() == 404 => return Ok(None),
                _ => return self.checked(&url, response).await.map(Some),
            }
        }
    }

    async fn checked(&self, url: &Url, response: Response) -> Result<Response, ModelError> {
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let body = self.body(url, response).await?;
        let failure =
            Failure::find(status, &headers, &parse(&body), &body).ok_or_else(|| unexpected(url))?;
        let message = excerpt(&self.endpoint.without_secrets(&failure.message));
        Err(failure.into_error(self.endpoint.provider, &shown(url), &message, Some(Blame::Key)))
    }

    async fn json(&self, url: &Url, response: Response) -> Result<Value, ModelError> {
        self.body(url, response).await.map(|body| parse(&body))
    }

    async fn body(&self, url: &Url, mut response: Response) -> Result<Vec<u8>, ModelError> {
        let mut body = Vec::new();
        while self.read_more(url, &mut response, &mut body).await? {}
        Ok(body)
    }

    async fn read_lines(
        &self,
        url: &Url,
        mut response: Response,
        mut add: impl FnMut(&[u8]) -> Option<()>,
    ) -> Result<(), ModelError> {
        let (mut unread, mut has_more) = (Vec::new(), true);
        while has_more {
            let known = unread.len();
            has_more = self.read_more(url, &mut response, &mut unread).await?;
            let last_break = unread[known..].iter().rposition(|byte| *byte == b'\n');
            let end = if has_more { last_break.map_or(0, |at| known + at) } else { unread.len() };
            let lines = unread[..end].split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
            lines
                .filter(|line| !line.is_empty())
                .try_for_each(&mut add)
                .ok_or_else(|| unexpected(url))?;
            unread.drain(..end);
        }
        Ok(())
    }

    /// False at the end of the response.
    async fn read_more(
        &self,
        url: &Url,
        response: &mut Response,
        buffer: &mut Vec<u8>,
    ) -> Result<bool, ModelError> {
        let chunk = self.wait(url, MAX_WAIT, response.chunk()).await?;
        buffer.extend_from_slice(chunk.as_deref().unwrap_or_default());
        if buffer.len() > MAX_VALUE_BYTES {
            let message =
                format!("{} gave more than the limit of {} MiB", shown(url), MAX_VALUE_BYTES >> 20);
            return Err(ModelError::new(Malformed, message).transient(false));
        }
        Ok(chunk.is_some())
    }

    async fn wait<T>(
        &self,
        url: &Url,
        max_wait: Duration,
        next: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, ModelError> {
        let silent =
            |_| ModelError::new(Timeout, format!("{} was silent for {max_wait:?}", shown(url)));
        let outcome = tokio::time::timeout(max_wait, next).await.map_err(silent)?;
        outcome.map_err(|error| self.endpoint.broken(url, error))
    }
}

/// Null if it is not JSON.
fn parse(json: &[u8]) -> Value {
    serde_json::from_str(&quote_big_integers(str::from_utf8(json).unwrap_or_default()))
        .unwrap_or_default()
}

fn unexpected(url: &Url) -> ModelError {
    ModelError::new(Malformed, format!("what {} gave is not what a batch API gives", shown(url)))
}
