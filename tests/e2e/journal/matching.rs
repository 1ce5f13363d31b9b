//! An answer follows its request and its element, wherever that now stands.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};
use tokio::process::Command;

use super::World;
use crate::support::Finish;

const AT_ONCE: usize = 3;
/// Of `pay.fml`: two calls and two requests.
const EFFECTS_PER_INVOICE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Items,
    File,
    Pipe,
}

/// The program for these invoices, and its input.
fn paying(world: &World, shape: Shape, invoices: &[String], journal: &str) -> (Command, String) {
    let mut command = world.program("pay");
    command.args(["--url", &world.url, journal, "--quiet", &format!("--concurrency={AT_ONCE}")]);
    // The number of blank lines changes with the list.
    let line = |name: &String| format!("{}\n", json!({ "invoices": [name] }));
    let lines = "\n".repeat(invoices.len() % 3) + &invoices.iter().map(line).collect::<String>();
    world.folder.write("in.jsonl", &lines);
    match shape {
        Shape::Items => command.arg(format!("--invoices={}", json!(invoices))),
        Shape::File => command.arg("--batch=in.jsonl"),
        Shape::Pipe => command.arg("--batch=-"),
    };
    (command, lines)
}

async fn pay(world: &World, shape: Shape, invoices: &[String], journal: &str) -> String {
    let (mut command, input) = paying(world, shape, invoices, journal);
    command.finish_with(input).await.exits(0).stdout.clone()
}

/// Both answers of each invoice, by its name and by how many of that name came before.
fn answers(stdout: &str, invoices: &[String]) -> HashMap<(String, usize), [String; 2]> {
    let outputs = stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let outputs: Vec<_> = outputs.map(|it| it.get("output").cloned().unwrap_or(it)).collect();
    let all = |key: &str| -> Vec<String> {
        let answers = outputs.iter().flat_map(|output| output[key].as_array().unwrap());
        answers.map(|answer| answer.as_str().unwrap().to_owned()).collect()
    };
    let (paid, mottos) = (all("pay"), all("motto"));
    assert_eq!(paid.iter().chain(&mottos).collect::<HashSet<_>>().len(), 2 * invoices.len());
    let each = |(at, name): (usize, &String)| {
        assert!(paid[at].contains(&format!("Confirm {name} by")), "{name}: {}", paid[at]);
        let rank = invoices[..at].iter().filter(|earlier| *earlier == name).count();
        ((name.clone(), rank), [paid[at].clone(), mottos[at].clone()])
    };
    invoices.iter().enumerate().map(each).collect()
}

fn edit(invoices: &mut Vec<String>, random: &mut fastrand::Rng) {
    for _ in 0..random.usize(1..=3) {
        let (length, name) = (invoices.len(), format!("N{}", random.u8(..20)));
        match random.u8(..5) {
            0 if length > 2 => drop(invoices.remove(random.usize(..length))),
            1 => invoices.insert(random.usize(..=length), invoices[random.usize(..length)].clone()),
            2 => random.shuffle(invoices),
            3 => invoices[random.usize(..length)] = name,
            _ => invoices.insert(random.usize(..=length), name),
        }
    }
}

async fn edit_kill_and_resume(shape: Shape, seed: u64) {
    let (world, mut random) = (World::new().await, fastrand::Rng::with_seed(seed));
    let mut invoices: Vec<_> = (0..6).map(|number| format!("N{number}")).collect();
    let mut earlier = HashMap::new();
    for step in 0..12 {
        let (before, is_killed) = (world.count(), shape != Shape::Pipe && random.bool());
        if is_killed {
            let mut child = paying(&world, shape, &invoices, "--journal=j").0.spawn().unwrap();
            let (point, mut log) = (before + random.usize(1..6), world.log.subscribe());
            tokio::select! {
                _ = child.wait() => {}
                _ = async { drop(log.wait_for(|log| log.len() >= point).await) } => {}
            }
            drop(child.kill().await);
        }
        let stdout = pay(&world, shape, &invoices, "--journal=j").await;
        let (now, made) = (answers(&stdout, &invoices), world.since(before));
        let context = format!("{shape:?}, seed {seed}, step {step}: {invoices:?} made {made:#?}");

        let new: Vec<_> = now.keys().filter(|it| !earlier.contains_key(*it)).collect();
        // Two sessions run side by side, and none of what was kept can have been in flight.
        let in_flight = if is_killed { 2 * AT_ONCE.min(new.len()) } else { 0 };
        assert!(made.len() <= EFFECTS_PER_INVOICE * new.len() + in_flight, "{context}");
        for request in &made {
            let name = request.split(' ').find(|word| word.starts_with('N'));
            assert!(name.is_none_or(|name| new.iter().any(|it| it.0 == name)), "{context}");
        }
        for (invoice, answers) in &now {
            assert_eq!(earlier.get(invoice).unwrap_or(answers), answers, "{context}");
        }

        let (count, again) = (world.count(), ["--journal=j", "--replay=j"][step % 2]);
        assert_eq!(pay(&world, shape, &invoices, again).await, stdout, "{context}");
        assert_eq!(world.count(), count, "{context}");
        earlier = now;
        edit(&mut invoices, &mut random);
    }
}

#[tokio::test]
async fn only_new_items_and_what_was_in_flight_are_paid_for() {
    for seed in 0..3 {
        edit_kill_and_resume(Shape::Items, seed).await;
    }
}

#[tokio::test]
async fn only_new_lines_and_what_was_in_flight_are_paid_for() {
    for (shape, seed) in [(Shape::File, 3), (Shape::File, 4), (Shape::Pipe, 5)] {
        edit_kill_and_resume(shape, seed).await;
    }
}

#[tokio::test]
async fn a_new_element_at_the_front_is_all_that_is_paid() {
    for shape in [Shape::Items, Shape::File] {
        let world = World::new().await;
        let mut invoices: Vec<_> = (0..200).map(|number| format!("N{number}")).collect();
        pay(&world, shape, &invoices, "--journal=j").await;
        invoices.insert(0, "A".to_owned());
        pay(&world, shape, &invoices, "--journal=j").await;
        let made = world.since(200 * EFFECTS_PER_INVOICE);
        assert_eq!(made.len(), EFFECTS_PER_INVOICE, "{made:?}");
        assert!(made.iter().any(|it| it.starts_with("POST pay A with")), "{made:?}");
    }
}

#[tokio::test]
async fn a_replay_answers_what_is_left_and_fails_only_what_is_new() {
    let (world, invoices) = (World::new().await, ["A", "B", "C"].map(str::to_owned));
    let recorded = answers(&pay(&world, Shape::File, &invoices, "--journal=j").await, &invoices);
    let replayed = pay(&world, Shape::File, &invoices[1..], "--replay=j").await;
    assert!(answers(&replayed, &invoices[1..]).iter().all(|(key, it)| recorded[key] == *it));

    let more = ["Z", "A", "B", "C"].map(str::to_owned);
    let outcome = paying(&world, Shape::File, &more, "--replay=j").0.finish().await;
    let failed: Vec<_> =
        outcome.exits(1).stdout.lines().map(|it| it.contains("\"error\"")).collect();
    assert_eq!(failed, [true, false, false, false]);
}

#[tokio::test]
async fn lines_keep_their_answers_when_a_parameter_of_all_of_them_changes() {
    let (world, invoices) = (World::new().await, vec!["A".to_owned(); 50]);
    let first = answers(&pay(&world, Shape::File, &invoices, "--journal=j").await, &invoices);
    for _ in 0..2 {
        let mut command = paying(&world, Shape::File, &invoices, "--journal=j").0;
        let outcome = command.arg(format!("--url={}other", world.url)).finish().await;
        let second = answers(&outcome.exits(0).stdout, &invoices);
        assert!(
            first
                .iter()
                .all(|(key, [paid, motto])| second[key][0] != *paid && second[key][1] == *motto)
        );
        assert_eq!(world.count(), 50 * (2 * EFFECTS_PER_INVOICE - 1));
    }
}
