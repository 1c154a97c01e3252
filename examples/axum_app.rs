//! An axum app that keeps JSON notes, with no tokio runtime: `axum_app 127.0.0.1:8080`.
//!
//! `PUT /notes/NAME` stores a note, `GET /notes/NAME` gives it back, and `GET /notes` lists the names.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::{env, io, process};

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use hyper::server::conn::http1;
use hyper_util::service::TowerToHyperService;
use serde_json::Value;
use uvtask::compat::Timer;
use uvtask::net::TcpListener;

/// std's lock will do, since it is never held across an `await`.
type Notes = Arc<Mutex<BTreeMap<String, Value>>>;

fn main() -> io::Result<()> {
    let Ok([address]) = <[String; 1]>::try_from(Vec::from_iter(env::args().skip(1))) else {
        eprintln!("usage: axum_app ADDRESS");
        process::exit(2);
    };
    let app = Router::new()
        .route("/notes", get(list))
        .route("/notes/{name}", get(show).put(store))
        .with_state(Notes::default());
    uvtask::block_on(async {
        let listener = TcpListener::bind(address).await?;
        println!("listening on {}", listener.local_addr()?);
        loop {
            let (stream, _peer) = listener.accept().await?;
            let service = TowerToHyperService::new(app.clone());
            let connection =
                http1::Builder::new().timer(Timer).serve_connection(stream.compat(), service);
            // Not `background`, which would report every client that breaks off.
            uvtask::spawn(connection).detach();
        }
    })
}

async fn list(State(notes): State<Notes>) -> Json<Vec<String>> {
    Json(notes.lock().unwrap().keys().cloned().collect())
}

async fn show(
    State(notes): State<Notes>,
    Path(name): Path<String>,
) -> Result<Json<Value>, StatusCode> {
    notes.lock().unwrap().get(&name).cloned().map(Json).ok_or(StatusCode::NOT_FOUND)
}

async fn store(
    State(notes): State<Notes>,
    Path(name): Path<String>,
    Json(note): Json<Value>,
) -> StatusCode {
    match notes.lock().unwrap().insert(name, note) {
        None => StatusCode::CREATED,
        Some(_) => StatusCode::NO_CONTENT,
    }
}
