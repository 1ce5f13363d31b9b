//! The module that a plan becomes, and every name in it.

use std::fmt::Debug;
use std::hash::Hash;

use fml_runtime::Runtime;
use fml_runtime::model::{Request, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::interface::{Auto, implement};

mod by_build_script {
    include!(concat!(env!("OUT_DIR"), "/order_desk.rs"));
}

mod by_macro {
    fml_macros::include_fml!("plans/Order-Desk.fml");
}

fml_macros::include_fml! {
    /// With attributes, a visibility, a name and a trailing comma.
    #[allow(dead_code)]
    pub(crate) mod renamed = "plans/note.fml",
}
implement!(renamed::Params: Default);

fn loaded() -> Value {
    json!({
        "tickets": [{ "title": "Down", "urgency": "very high" }],
        "type": true,
        "self": 1,
        "größe": 1.5,
        "userId": 2,
        "user_id": 3,
        "raw": [null],
        "link": { "href": "a", "next": { "href": "b", "links": [] }, "links": [] },
    })
}

fn runtime() -> Runtime {
    let model = |request: &Request| {
        Ok(Response::text(match request.prompt() {
            "Load for billing." => loaded().to_string(),
            "Classify Down." => r#"{"label": "bug"}"#.to_owned(),
            "Line." => r#""words""#.to_owned(),
            "Maybe." => "null".to_owned(),
            _ => "words".to_owned(),
        }))
    };
    let builder = Runtime::builder().model(model).env("DESK_TOKEN", "from the variable");
    builder.tool("rate", "", |(): ()| async { Ok(3) }).build().unwrap()
}

macro_rules! uses_every_name {
    ($test:ident, $($module:ident)::+) => {
        #[tokio::test]
        async fn $test() {
            use $($module)::+::*;

            implement!(
                Params, ParamsMode, ParamsOrigin, Output, Output2, URLInfo, PostalAddress,
                LoadedTickets, LoadedTicketsTickets, LoadedTicketsTicketsUrgency, Classify,
                ClassifyLabel:
                Debug + Clone + PartialEq + Serialize + DeserializeOwned + JsonSchema + Auto
            );
            implement!(ParamsMode, LoadedTicketsTicketsUrgency, ClassifyLabel: Copy + Eq + Hash);
            let _: fn(String, i64) -> Params = Params::new;
            let _ = |PostalAddress { city }| -> String { city };
            let _ = |Output2 { why }| -> String { why };
            let _ = |(ParamsMode::Brief | ParamsMode::InFull)| ();
            let _ = |(ClassifyLabel::Bug | ClassifyLabel::Idea)| ();
            use LoadedTicketsTicketsUrgency::{_2nd, Low, VeryHigh};
            let _ = |(Low | VeryHigh | _2nd)| ();

            let mut params = Params {
                team: "billing".to_owned(),
                limit: 2_i64,
                ratio: 0.5_f64,
                mode: ParamsMode::Brief,
                origin: ParamsOrigin { city: "Oslo".to_owned() },
                extra: json!(1),
                token: None::<String>,
            };
            assert_eq!(params, Params::new("billing", 2));
            assert_eq!(params, serde_json::from_value(json!({ "team": "billing", "limit": 2 })).unwrap());

            let (runtime, given) = (runtime(), params.clone());
            let running = tokio::spawn(async move { run(&runtime, given).await });
            let output: Result<Output, fml_runtime::Error> = running.await.unwrap();
            let next = URLInfo { href: "b".to_owned(), next: None, links: Vec::new() };
            let expected = Output {
                rate: json!(3),
                loaded_tickets: LoadedTickets {
                    tickets: vec![LoadedTicketsTickets { title: "Down".to_owned(), urgency: VeryHigh }],
                    r#type: true,
                    self_: 1_i64,
                    grosse: 1.5_f64,
                    user_id_2: 2,
                    user_id: 3,
                    note: None::<String>,
                    raw: json!([null]),
                    link: URLInfo { href: "a".to_owned(), next: Some(Box::new(next)), links: Vec::new() },
                },
                classify: vec![Classify { label: ClassifyLabel::Bug }],
                output: None::<Output2>,
                maybe: None::<i64>,
                lines: vec![Some("words".to_owned())],
                plain: "words".to_owned(),
            };
            assert_eq!(output.unwrap(), expected);
            let as_json = json!({
                "rate": 3,
                "loadedTickets": loaded(),
                "classify": [{ "label": "bug" }],
                "maybe": null,
                "lines": ["words"],
                "plain": "words",
            });
            assert_eq!(json!(expected), as_json);

            params.token = Some("hunter2".to_owned());
            assert!(!format!("{params:?}").contains("hunter2"));
        }
    };
}

uses_every_name!(the_macro_gives_every_name, by_macro::order_desk);
uses_every_name!(a_build_script_gives_every_name, by_build_script::order_desk);
