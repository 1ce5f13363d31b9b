//! Streams that end early, stall, report an error or never end.

use std::time::Duration;

use fml_runtime::ErrorKind;
use fml_tests::model_server::{Api, ModelServer, Reply, overloaded};
use fml_tests::plans::streams::{essay, slow};

use super::{NOTE, listened, whole_note, write_note};

#[tokio::test]
async fn a_stream_that_ends_early_anywhere_is_never_a_short_answer() {
    for api in Api::ALL {
        for missing in 1..=16 {
            let server = ModelServer::start(move |seen| {
                let cut =
                    move |all: &mut Vec<String>| all.truncate(all.len().saturating_sub(missing));
                let reply = Reply::text("It would pass for a whole answer at any point.");
                if seen.prompt.starts_with("Outline") { reply } else { reply.edited(cut) }
            })
            .await;
            let runtime = listened(&server, api).retries(0).build().unwrap();
            let error = essay::run(&runtime, essay::Params::new()).await.unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Model, "{api:?} without {missing}: {error}");
        }
    }
}

#[tokio::test]
async fn a_failed_stream_is_tried_again_and_what_it_used_is_counted() {
    let run = async |api, fault: &str| {
        let interrupt = move |event: String| {
            move |all: &mut Vec<String>| {
                all.insert(all.iter().position(|it| it.contains('¶')).unwrap(), event.clone())
            }
        };
        let first = match fault {
            "Overloaded" => Reply::text(NOTE).edited(interrupt(overloaded(api))),
            "not valid" => Reply::text(NOTE).edited(interrupt("data: {\"tex\n\n".into())),
            _ => Reply::text(NOTE)
                .edited(|all| all.truncate(all.iter().position(|it| it.contains('¶')).unwrap())),
        };
        let server = ModelServer::replying([first.clone(), first, Reply::text(NOTE)]).await;
        let error =
            write_note(&listened(&server, api).retries(0).build().unwrap()).await.unwrap_err();
        assert!(error.to_string().contains(fault), "{api:?}: {error}");
        let runtime = listened(&server, api).build().unwrap();
        assert_eq!(write_note(&runtime).await.unwrap(), whole_note());
        let usage = runtime.usage();
        assert!(usage.input_tokens >= 20 && usage.output_tokens > 5, "{api:?}, {fault}: {usage:?}");
        // These two say at the start how much they were sent.
        assert!(!matches!(api, Api::Anthropic | Api::Gemini) || usage.input_tokens == 20);
    };
    let cases = Api::ALL
        .into_iter()
        .flat_map(|api| ["Overloaded", "not valid", "ended before"].map(|it| run(api, it)));
    futures_util::future::join_all(cases).await;
}

#[tokio::test]
async fn an_error_in_a_stream_is_classed_like_any_other() {
    let event = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"billing_error\",\"message\":\"Pay.\"}}\n\n";
    let server =
        ModelServer::replying([Reply::text(NOTE).edited(|all| all.insert(3, event.into()))]).await;
    let error = write_note(&listened(&server, Api::Anthropic).build().unwrap()).await.unwrap_err();
    assert_eq!((error.kind(), server.count()), (ErrorKind::Budget, 1));
}

#[tokio::test]
async fn a_stalled_stream_times_out_and_is_counted() {
    let server = ModelServer::replying([Reply::text(NOTE).held_at('¶', &Default::default())]).await;
    let runtime = listened(&server, Api::Anthropic)
        .timeout(Duration::from_secs(2))
        .retries(0)
        .build()
        .unwrap();
    let other = listened(&server, Api::Anthropic).build().unwrap();
    let (by_request, by_session) =
        tokio::join!(write_note(&runtime), slow::run(&other, slow::Params::new()));
    assert_eq!(
        (by_request.unwrap_err().kind(), by_session.unwrap_err().kind()),
        (ErrorKind::Timeout, ErrorKind::Timeout)
    );
    assert_eq!((runtime.usage().input_tokens, other.usage().input_tokens), (10, 10));
}

#[tokio::test]
async fn an_endless_stream_stops_at_the_size_limit() {
    let text = "ж".repeat(100_000);
    let up_to_text = |all: &mut Vec<String>| {
        all.truncate(all.iter().position(|it| it.contains('ж')).unwrap() + 1)
    };
    let comments = |all: &mut Vec<String>| *all = vec![format!(": {}\n", "x".repeat(1 << 20))];
    let one_line =
        |all: &mut Vec<String>| *all = vec![": hello\ndata: ".into(), "x".repeat(1 << 20)];
    for (api, reply) in [
        (Api::Anthropic, Reply::text(&text).in_pieces(100_000).edited(up_to_text)),
        (Api::Responses, Reply::text("").edited(comments)),
        (Api::Gemini, Reply::text("").edited(one_line)),
    ] {
        let server = ModelServer::replying([reply.endless()]).await;
        let error = write_note(&listened(&server, api).build().unwrap()).await.unwrap_err();
        assert!(
            error.to_string().contains("larger than the limit") && server.count() == 1,
            "{api:?}: {error}"
        );
    }
}
