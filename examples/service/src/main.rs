//! A support desk for several tenants. Each has its own API key, token budget, journal and events,
//! and all share one pool of connections and one limit on requests in flight.
//!
//! ```sh
//! FML_MODEL=openai/MODEL cargo run -p fml-example-service -- examples/service/tenants.json journals
//! curl localhost:8080/ask -H 'Authorization: Bearer change-me-1' --json '{"question": "How many seats?"}'
//! ```

mod routes;
mod tenant;
#[cfg(test)]
mod tests;

use std::error::Error;
use std::path::Path;

use fml_runtime::Runtime;

use self::tenant::{Account, Tenant};

fml_macros::include_fml!("support.fml");

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, accounts, journals] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("name a file of tenants, and a folder for their journals".into());
    };
    let accounts: Vec<Account> = serde_json::from_str(&std::fs::read_to_string(accounts)?)?;
    std::fs::create_dir_all(journals)?;
    let runtime = tenant::with_tools(Runtime::builder().concurrency(32)).build()?;
    let mut tenants = Vec::new();
    for account in accounts {
        tenants.push(Tenant::new(&runtime, account, Path::new(journals)).await?);
    }

    let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
    // What is in flight finishes and is journaled, so a question that is asked again is not paid twice.
    let stop = async move {
        drop(tokio::signal::ctrl_c().await);
        runtime.stop();
    };
    Ok(axum::serve(listener, routes::router(tenants)).with_graceful_shutdown(stop).await?)
}
