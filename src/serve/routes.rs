//! The requests that the page makes. `assets/page/api.js` has the shapes of their replies.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{DefaultBodyLimit, FromRequestParts, Path, Query, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use serde_json::{Value, json};

use super::guard::{Keys, LARGEST_REQUEST, guard};
use super::project::Project;
use super::{App, ask, tasks};
use crate::geometry::Grid;
use crate::media::series::name;
use crate::monitor::lock;
use crate::scene::Scene;
use crate::{Error, Result, draw};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/assets/page");

pub(super) fn router(keys: Keys, app: Arc<App>) -> Router {
    let api = Router::new()
        .route("/list", get(list))
        .route("/outline", get(|call: Call| call.read(|it, _| it.outline().map(Json))))
        .route("/state", get(|call: Call| call.read(|it, call| Ok(Json(it.state(&call.app))))))
        .route("/picture", get(|call: Call| call.read(picture)))
        .route(
            "/masks",
            get(|call: Call| {
                call.read(|it, call| {
                    Ok(runs(
                        &it.video()?.masks(call.at.frame, call.at.prepare)?.map(|&it| it.into()),
                    ))
                })
            }),
        )
        .route("/scene", get(|call: Call| call.read(|it, _| it.scene()?.summary().map(Json))))
        .route(
            "/scene/masks",
            get(|call: Call| call.read(|it, call| Ok(runs(&it.scene()?.masks(call.at.frame)?)))),
        )
        .route(
            "/scene/cloud",
            get(|call: Call| call.read(|it, call| it.scene()?.cloud(call.at.frame))),
        )
        .route(
            "/scene/answers",
            get(|call: Call| call.read(|it, _| Ok(Json(lock(&it.scene()?.answers).clone())))),
        )
        .route("/scene/export/{name}", get(export))
        .route("/edit", post(|call: Call, Json(edit)| call.change(|it, _| it.video()?.edit(edit))))
        .route(
            "/undo",
            post(|call: Call| call.change(|it, _| lock(&it.video()?.history).step(false))),
        )
        .route(
            "/redo",
            post(|call: Call| call.change(|it, _| lock(&it.video()?.history).step(true))),
        )
        .route(
            "/stretch",
            post(|call: Call, Json(frames)| {
                call.change(move |it, _| it.video()?.set_stretch(frames))
            }),
        )
        .route(
            "/job",
            post(|call: Call, Json(task)| {
                call.change(move |it, call| tasks::start(&call.app, it, task, call.at.frame))
            }),
        )
        .route(
            "/cancel",
            post(|call: Call| {
                call.change(|_, call| {
                    call.app.jobs.cancel();
                    Ok(())
                })
            }),
        )
        .route(
            "/labels",
            post(|call: Call| call.change(|it, call| tasks::save_labels(&call.app, it.video()?))),
        )
        .route(
            "/ask",
            post(|call: Call, Json(asked)| {
                call.change(|it, call| ask::answer(&*it.scene()?, asked, &call.app.settings))
            }),
        )
        .route("/rerun", post(|call: Call| call.change(|it, _| it.scene()?.show_in_rerun())));
    let token = keys.token.clone();
    let home = format!("/{token}/");
    Router::new()
        .route(&home, get(|| file(Path("index.html".into()))))
        .route(&format!("/{token}/{{file}}"), get(file))
        .nest(&format!("/{token}/api"), api)
        .route(&format!("/{token}"), get(async move || Redirect::temporary(&home)))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .layer(middleware::from_fn_with_state(Arc::new(keys), guard))
        .with_state(app)
}

async fn file(Path(name): Path<String>) -> Response {
    let kind = match name.rsplit('.').next() {
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/html; charset=utf-8",
    };
    let content = PAGE.get_file(name).map(|file| ([(header::CONTENT_TYPE, kind)], file.contents()));
    content.ok_or(StatusCode::NOT_FOUND).into_response()
}

/// Runs `work` off the thread that takes requests. An error goes to the page as its message.
async fn blocking<T: IntoResponse>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Response {
    let refusal = |error: Error| {
        let status = if error.exit_code() == 2 {
            StatusCode::BAD_REQUEST
        } else {
            StatusCode::INTERNAL_SERVER_ERROR
        };
        (status, error.to_string()).into_response()
    };
    let reply = tokio::task::spawn_blocking(move || work().map_or_else(refusal, T::into_response));
    reply.await.unwrap_or_else(|_| {
        refusal(Error::failed("lap4d", "it crashed on this request", "Report this"))
    })
}

#[derive(Deserialize)]
struct At {
    clip: String,
    #[serde(default)]
    frame: usize,
    #[serde(default)]
    quick: bool,
    #[serde(default)]
    prepare: bool,
}

/// A request about one clip.
struct Call {
    app: Arc<App>,
    at: At,
}

impl FromRequestParts<Arc<App>> for Call {
    type Rejection = axum::extract::rejection::QueryRejection;

    async fn from_request_parts(
        parts: &mut Parts,
        app: &Arc<App>,
    ) -> Result<Self, Self::Rejection> {
        Ok(Self { app: app.clone(), at: Query::try_from_uri(&parts.uri)?.0 })
    }
}

impl Call {
    async fn read<T: IntoResponse>(
        self,
        work: impl FnOnce(&Arc<Project>, &Self) -> Result<T> + Send + 'static,
    ) -> Response {
        let reply = move || {
            let project = self.app.project(&self.at.clip)?;
            // Looking at each of a long stretch's masks would slow the playing.
            project.confine(&self.app, 1).and_then(|()| work(&project, &self))
        };
        blocking(reply).await
    }

    /// The reply has the new state too, which saves the page a round trip.
    async fn change<T: serde::Serialize>(
        self,
        work: impl FnOnce(&Arc<Project>, &Self) -> Result<T> + Send + 'static,
    ) -> Response {
        let reply = |project: &Arc<Project>, call: &Self| {
            project.confine(&call.app, super::catalog::WHOLE)?;
            let result = work(project, call)?;
            Ok(Json(json!({"result": result, "state": project.state(&call.app)})))
        };
        self.read(reply).await
    }
}

async fn list(State(app): State<Arc<App>>) -> Response {
    blocking(move || {
        let entry = |case: crate::reconstruct::batch::Found| {
            let kind = match &case.input {
                input if Scene::is_at(input) => "scene",
                input if input.is_dir() => "frames",
                _ => "video",
            };
            let has_prompts = kind != "scene" && crate::reconstruct::batch::prompts_path(&case).exists();
            json!({"name": app.catalog.name_of(&case.input), "kind": kind, "has_prompts": has_prompts})
        };
        Ok(Json(json!({
            "folder": name(&app.catalog.root),
            "clips": app.catalog.list().into_iter().map(entry).collect::<Value>(),
            "is_single": app.catalog.is_single(),
            "model": app.settings.client.as_ref().map(|client| client.model()),
        })))
    })
    .await
}

fn picture(project: &Arc<Project>, call: &Call) -> Result<Response> {
    let (frame, jpeg) = project.picture(call.at.frame, call.at.quick)?;
    Ok(([("content-type", "image/jpeg"), ("lap4d-frame", &frame.to_string())], jpeg)
        .into_response())
}

/// A label map as runs of equal labels, with a place for each object's name.
fn runs(labels: &Grid<u16>) -> Json<Value> {
    let coarse =
        labels.resized_nearest(crate::geometry::Scaling::within(labels.size(), 160 * 120).working);
    let share = |at: usize, side: usize| (at as f32 + 0.5) / side as f32;
    let size = coarse.size();
    let places = draw::innermost_pixels(&coarse).into_iter();
    let places: Vec<_> = places
        .map(|(label, (x, y))| (label, share(x, size.width), share(y, size.height)))
        .collect();
    Json(json!({"size": labels.size(), "runs": labels.runs(), "places": places}))
}

async fn export(Path(name): Path<String>, call: Call) -> Response {
    let download = move |project: &Arc<Project>, call: &Call| {
        let file = tokio::fs::File::from_std(project.scene()?.export(&name, call.at.frame)?);
        Ok((
            [(header::CONTENT_TYPE, "application/octet-stream")],
            Body::from_stream(tokio_util::io::ReaderStream::new(file)),
        ))
    };
    call.read(download).await
}
