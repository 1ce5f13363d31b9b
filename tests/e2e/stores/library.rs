//! A store of one's own.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fml_runtime::model::{Request, Response};
use fml_runtime::store::{Storage, Store};
use fml_runtime::{ErrorKind, Runtime};
use fml_tests::plans::fleet::label;
use fml_tests::plans::waiting::verdict;
use serde_json::json;

/// It grants every lease, and loses the reply to every other write.
#[derive(Default)]
struct Careless {
    logs: Mutex<HashMap<String, Vec<Vec<u8>>>>,
    writes: AtomicUsize,
}

impl Store for Careless {
    async fn read(&self, log: &str, parts: Range<u64>) -> io::Result<Vec<Vec<u8>>> {
        let all = self.logs.lock().unwrap().get(log).cloned().unwrap_or_default();
        Ok((0..)
            .zip(all)
            .filter(|(number, _)| parts.contains(number))
            .map(|(_, part)| part)
            .collect())
    }

    async fn append(&self, log: &str, number: u64, part: &[u8]) -> io::Result<bool> {
        let mut logs = self.logs.lock().unwrap();
        let parts = logs.entry(log.to_owned()).or_default();
        let is_next = parts.len() as u64 == number;
        parts.extend(is_next.then(|| part.to_vec()));
        match self.writes.fetch_add(1, Ordering::SeqCst) % 2 {
            0 => Err(io::ErrorKind::ConnectionReset.into()),
            _ => Ok(is_next),
        }
    }

    async fn lease(&self, _: &str, _: &str, _: Duration) -> io::Result<bool> {
        Ok(true)
    }
}

#[tokio::test]
async fn lost_replies_lose_nothing_and_of_two_writers_the_later_to_write_asks_nothing() {
    let (storage, asked) = (Storage::new(Careless::default()), Arc::new(AtomicUsize::new(0)));
    let count = Arc::clone(&asked);
    let model =
        move |_: &Request| Ok(Response::text(count.fetch_add(1, Ordering::SeqCst).to_string()));
    let runtime = Runtime::builder().isolated().model(model).build().unwrap();
    let open = async || runtime.scope().open(&storage, "r").await.unwrap();
    let run = async |scope| label::run(&scope, label::Params::new("a")).await.map(|it| it.check);
    let (one, other) = (open().await, open().await);
    assert_eq!(run(one).await.unwrap(), "1");
    assert_eq!(run(other).await.unwrap_err().kind(), ErrorKind::Journal);
    assert_eq!(
        (run(open().await).await.unwrap(), asked.load(Ordering::SeqCst)),
        ("1".to_owned(), 2)
    );
}

#[tokio::test]
async fn a_run_that_waits_is_answered_by_its_next_writer() {
    let stored = super::Stored::new().await;
    let runtime = Runtime::builder().isolated().build().unwrap();
    let storage = runtime.storage(&stored.store).await.unwrap();
    for answer in [json!({ "keep": true, "why": "" }), json!("Ada")] {
        let scope = runtime.scope().open(&storage, "r").await.unwrap();
        assert!(verdict::run(&scope, Default::default()).await.is_err());
        scope.shutdown().await;
        let scope = runtime.scope().open(&storage, "r").await.unwrap();
        scope.answer(&scope.pending().unwrap()[0].id, answer).unwrap();
        scope.shutdown().await;
    }
    let scope = runtime.scope().open(&storage, "r").await.unwrap();
    assert_eq!(verdict::run(&scope, Default::default()).await.unwrap().name, "Ada");
}
