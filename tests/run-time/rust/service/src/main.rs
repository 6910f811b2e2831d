//! An axum service that the same process calls over loopback.

use std::{collections::HashMap, io, time::Duration};

use axum::extract::{Path, Query, State};
use axum::{Json, Router, http::StatusCode, routing::post};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Debug, Serialize, Deserialize)]
struct Order {
    count: u32,
}

#[tracing::instrument]
async fn create(
    State(limit): State<u32>,
    Path(id): Path<u32>,
    Query(options): Query<HashMap<String, String>>,
    Json(order): Json<Order>,
) -> (StatusCode, Json<Order>) {
    tracing::info!(order.count, "created");
    tokio::time::sleep(Duration::from_millis(1)).await;
    (StatusCode::CREATED, Json(Order { count: order.count.min(limit) }))
}

#[tokio::main(worker_threads = 2)]
async fn main() -> io::Result<()> {
    tracing_subscriber::fmt::init();
    let router =
        Router::new().nest("/orders", Router::new().route("/{id}", post(create))).with_state(9);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(async { axum::serve(listener, router).await });

    for (start, body) in [
        ("POST /orders/1?a=b%20c", r#"{"count": 2}"#),
        ("POST /orders/1", "{"),
        ("GET /missing", ""),
    ] {
        let headers = format!(
            "connection: close\r\ncontent-type: application/json\r\ncontent-length: {}",
            body.len()
        );
        let mut stream = TcpStream::connect(address).await?;
        stream.write_all(format!("{start} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes()).await?;
        let mut response = String::new();
        tokio::select! {
            read = stream.read_to_string(&mut response) => println!("{} {response}", read?),
            () = tokio::time::sleep(Duration::from_secs(60)) => return Err(io::ErrorKind::TimedOut.into()),
        }
    }
    Ok(())
}
