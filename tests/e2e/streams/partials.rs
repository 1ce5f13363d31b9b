//! What is published of an answer as it grows.

use std::sync::Arc;
use std::time::Duration;

use fml_runtime::Runtime;
use fml_runtime::model::{Model, ModelError, Request, Response, TextSink};
use fml_tests::Folder;
use fml_tests::model_server::{Api, ModelServer, Reply};
use fml_tests::plans::streams::{documents, essay, names, note};
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{Heard, NOTE, builder, whole_note, write_note};

/// Writes each character of a reply after a pause: the first reply, or after a re-ask the last.
struct Typist(Vec<String>, Duration);

impl Model for Typist {
    async fn respond(&self, request: &Request) -> Result<Response, ModelError> {
        Ok(Response::text(&self.0[(request.messages.len() / 2).min(self.0.len() - 1)]))
    }

    async fn respond_streaming(
        &self,
        request: &Request,
        sink: &TextSink,
    ) -> Result<Response, ModelError> {
        let response = self.respond(request).await?;
        for character in response.turn.text.chars() {
            sink.push(character.encode_utf8(&mut [0; 4]));
            tokio::time::sleep(self.1).await;
        }
        Ok(response)
    }
}

/// A runtime that publishes every start of each reply, on a clock that is paused.
fn typing(replies: &[&str]) -> (Runtime, Heard) {
    let (heard, replies) = (Heard::default(), replies.iter().map(|it| it.to_string()).collect());
    let builder = Runtime::builder().isolated().model(Typist(replies, Duration::from_secs(1)));
    (heard.listen(builder).timeout(Duration::from_secs(9999)).build().unwrap(), heard)
}

/// Whether the one can become the other by growing. An enum or a tag may not be cut.
fn grows_into(part: &Value, whole: &Value, may_be_cut: bool) -> bool {
    match (part, whole) {
        (Value::String(part), Value::String(whole)) if may_be_cut => whole.starts_with(part),
        (Value::Array(part), Value::Array(whole)) => {
            part.len() <= whole.len() && part.iter().zip(whole).all(|(a, b)| grows_into(a, b, true))
        }
        (Value::Object(part), _) => part
            .iter()
            .all(|(name, it)| grows_into(it, &whole[name], name != "level" && name != "kind")),
        _ => part == whole,
    }
}

#[track_caller]
fn assert_grows(partials: &[Value], whole: &Value) {
    assert!(partials.len() > 10 && partials.last() == Some(whole), "{partials:#?}");
    for pair in partials.windows(2) {
        assert!(pair[0] != pair[1] && grows_into(&pair[0], &pair[1], true), "{pair:#?}");
    }
}

#[tokio::test(start_paused = true)]
async fn strings_grow_and_all_else_appears_whole() {
    for reply in [
        NOTE.to_owned(),
        format!("<think>{{\"title\": \"draft\"}}</think>\n```json\n{NOTE}\n```"),
        format!("As \"they\" say in [1] of {{name}}: {NOTE} {{\"x\": 1}}"),
        NOTE.replace("1234", "\"1234\", \"other\": [\"x\"], \"note\": null")
            .replace("lower", "LOWER"),
    ] {
        let (runtime, heard) = typing(&[&reply]);
        write_note(&runtime).await.unwrap();
        assert_grows(&heard.partials(), &whole_note());
        assert_eq!(heard.partials()[0], json!({"title": "T"}));
    }
}

#[tokio::test(start_paused = true)]
async fn text_grows_without_its_reasoning() {
    let (runtime, heard) = typing(&["<think>Hm.</think>\nOnce upon a <time>."]);
    let _ = essay::run(&runtime, essay::Params::new()).await.unwrap();
    let partials = heard.partials();
    assert_grows(&partials[..partials.len().min(19)], &json!("Once upon a <time>."));
}

#[tokio::test(start_paused = true)]
async fn a_member_of_a_union_appears_with_its_tag() {
    let list = r#"[{"number":"A-1","kind":"invoices","first":{"kind":"invoices","number":"A-2"}},{"kind":"invoice","number":"B-77777","total":1.5}]"#;
    for reply in [list.to_owned(), format!("{{\"value\": {list}}}")] {
        let (runtime, heard) = typing(&[&reply]);
        let (run, mut partials) = documents::stream(&runtime, documents::Params::new());
        let read = async {
            let mut typed = Vec::new();
            while let Some(documents::partial::Update::Read { value }) = partials.next().await {
                assert!(matches!(value[0], documents::partial::Read::Batch(_)));
                typed.push(json!(value));
            }
            typed
        };
        let (output, typed) = tokio::join!(run, read);
        assert_grows(&heard.partials(), &json!(output.unwrap().read));
        assert_eq!(typed, heard.partials());
        assert_eq!(typed[0], json!([{"kind": "invoices", "number": "A-1"}]));
    }
}

#[tokio::test(start_paused = true)]
async fn a_reask_starts_the_answer_again() {
    let (runtime, heard) = typing(&[r#"{"title":"Tried","count":"many","tags":7}"#, NOTE]);
    write_note(&runtime).await.unwrap();
    let partials = heard.partials();
    assert_eq!(partials[4], json!({"title": "Tried"}));
    assert_grows(&partials[5..], &whole_note());
}

#[tokio::test(start_paused = true)]
async fn no_piece_of_a_secret_is_published() {
    for spelling in
        ["open-sesame-42", r"\u006fpen-s\u0065same-42", "OPEN-SESAME-42", "open%2Dsesame%2D42"]
    {
        let (runtime, heard) = typing(&[&NOTE.replace("Tides", &format!("Say {spelling}, Tides"))]);
        write_note(&runtime).await.unwrap();
        let titles: Vec<_> =
            heard.partials().iter().map(|it| it["title"].as_str().unwrap().to_owned()).collect();
        let last = titles.last().unwrap();
        assert!(
            last.starts_with("Say [secret:code") && titles.contains(&"Say ".to_owned()),
            "{titles:?}"
        );
        assert!(titles.iter().all(|it| last.starts_with(it)), "{titles:#?}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_second_has_more_than_twenty() {
    let typist = Typist(vec![NOTE.replace("Tides", &"x".repeat(3000))], Duration::from_millis(1));
    let times = Arc::new(std::sync::Mutex::new(Vec::new()));
    let noted = Arc::clone(&times);
    let builder = Runtime::builder().isolated().model(typist).on_event(move |event| {
        if let fml_runtime::EventKind::Partial { .. } = event.kind {
            noted.lock().unwrap().push(tokio::time::Instant::now());
        }
    });
    write_note(&builder.build().unwrap()).await.unwrap();
    let times = times.lock().unwrap();
    assert!(
        times.len() > 50 && times.windows(21).all(|it| it[20] - it[0] > Duration::from_secs(1))
    );
}

#[tokio::test]
async fn every_provider_publishes_before_its_reply_is_whole() {
    for (api, is_wrapped) in Api::ALL.map(|api| (api, false)).into_iter().chain([(Api::Chat, true)])
    {
        let gate = Arc::new(Notify::new());
        let server =
            ModelServer::replying([Reply::text(NOTE).in_pieces(1).held_at('¶', &gate)]).await;
        let mut runtime = builder(&server, api).build().unwrap();
        if is_wrapped {
            runtime = runtime
                .scope()
                .model(Arc::new(runtime.provider(api.model()).unwrap()))
                .build()
                .unwrap();
        }
        let (run, mut partials) = note::stream(&runtime, note::Params::new());
        let run = tokio::spawn(run);
        let mut last = note::partial::Note::default();
        while let Some(note::partial::Update::Note { value }) = partials.next().await {
            if value.title.as_deref().is_some_and(|it| it.starts_with("Tides"))
                && value.count.is_none()
            {
                gate.notify_one();
            }
            last = value;
        }
        assert_eq!((last.count, last.level), (Some(1234), Some(note::NoteLevel::Lower)));
        assert_eq!(json!(run.await.unwrap().unwrap().note), whole_note());
    }
}

#[tokio::test]
async fn an_answer_that_was_not_streamed_is_published_whole() {
    let folder = Folder::new();
    let journal = folder.path().join("journal.jsonl");
    let plain = || Runtime::builder().isolated().model(|_: &Request| Ok(Response::text(NOTE)));
    for builder in [plain().journal(&journal), Runtime::builder().isolated().replay(&journal)] {
        let heard = Heard::default();
        write_note(&heard.listen(builder).build().unwrap()).await.unwrap();
        assert_eq!(heard.partials(), [whole_note()]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reader_that_lags_gets_only_the_latest_of_each_and_holds_nothing_up() {
    let (runtime, _) = typing(&["Once upon a time."]);
    let (run, mut partials) = essay::stream(&runtime, essay::Params { parts: 3 });
    run.await.unwrap();
    for number in 0..3 {
        let expected =
            essay::partial::Update::Parts { item: number, value: "Once upon a time.".into() };
        assert_eq!(partials.next().await, Some(expected));
    }
    assert_eq!(partials.next().await, None);

    let long = |_: &Request| Ok(Response::text("x".repeat(1 << 20)));
    let runtime = Runtime::builder().isolated().model(long).build().unwrap();
    let (run, partials) = essay::stream(&runtime, essay::Params { parts: 10 });
    run.await.unwrap();
    assert_eq!(futures_util::StreamExt::count(partials).await, 3);
}

#[tokio::test]
async fn a_plan_keeps_its_own_names() {
    let runtime = Runtime::builder().isolated().dry_run(true).build().unwrap();
    let (run, mut partials) = names::stream(&runtime, names::Params::new());
    run.await.unwrap();
    let mut sessions = 0;
    while let Some(update) = partials.next().await {
        sessions += match update {
            names::partial::Update2::Stream {
                value: Some(names::partial::Partials { updates: Some(_), .. }),
            } => 1,
            names::partial::Update2::Partial { item: 0, .. } => 10,
            names::partial::Update2::Self2 { .. } => 100,
            other => panic!("{other:?}"),
        };
    }
    assert_eq!(sessions, 111);
}
