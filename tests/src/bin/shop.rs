//! The test MCP server on stdio: `shop LOG [old] [paired] [stubborn] [parrot [untidy]]`.

use std::time::Duration;
use std::{env, fs, process};

use fml_tests::Shop;
use rmcp::ServiceExt;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let log = env::args().nth(1).ok_or("name a log")?;
    let is = |mode: &str| env::args().any(|argument| argument == mode);
    let shop = Shop::new(log.clone().into(), is("old"));
    shop.note(&format!("start {}", process::id()));
    println!("Servers print banners, though the protocol forbids it.");
    if is("parrot") {
        return Ok(fml_tests::parrot::serve(log.as_ref())?);
    }
    // It answers only once another server has started too.
    while is("paired") && fs::read_to_string(&log)?.matches("start").count() < 2 {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    shop.serve(rmcp::transport::stdio()).await?.waiting().await?;
    if is("stubborn") {
        tokio::time::sleep(Duration::from_secs(300)).await;
    }
    Ok(())
}
