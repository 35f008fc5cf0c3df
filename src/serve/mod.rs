//! `lap4d serve`: a page to click, correct, name and ask. The page itself is `assets/page`.
//!
//! The files are the state. Each request reads them anew, so that a reload, a second tab and a
//! restarted server agree.

mod ask;
mod catalog;
mod edit;
mod followed;
mod guard;
mod history;
mod jobs;
mod presence;
mod project;
mod routes;
mod scene;
mod tasks;
mod video;

use std::collections::VecDeque;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::sync::{Arc, Mutex};

use self::catalog::Catalog;
use self::guard::Keys;
use self::jobs::Jobs;
use self::project::Project;
use crate::agent::AgentOptions;
use crate::llm::Client;
use crate::monitor::lock;
use crate::perceive::Resources;
use crate::reconstruct::Options;
use crate::{Error, Result};

/// Each open video holds a decoder and some frames.
const MOST_OPEN: usize = 4;

pub(crate) struct Settings {
    pub options: Options,
    pub client: Option<Client>,
    pub agent: AgentOptions,
}

/// What all requests share.
struct App {
    settings: Settings,
    catalog: Catalog,
    resources: Resources,
    jobs: Jobs,
    /// The latest used comes first.
    projects: Mutex<VecDeque<Arc<Project>>>,
}

impl App {
    /// Opens it again if its file has been replaced since.
    fn project(&self, name: &str) -> Result<Arc<Project>> {
        let kept = {
            let mut projects = lock(&self.projects);
            let kept =
                projects.iter().position(|it| it.name == name).and_then(|at| projects.remove(at));
            kept.filter(|it| it.is_unchanged()).inspect(|it| projects.push_front(it.clone()))
        };
        if let Some(project) = kept {
            return Ok(project);
        }
        // Not under the lock, since a long video takes a while.
        let project = Arc::new(Project::open(name, self)?);
        let mut projects = lock(&self.projects);
        if let Some(earlier) = projects.iter().find(|it| it.name == name) {
            return Ok(earlier.clone());
        }
        projects.truncate(MOST_OPEN - 1);
        projects.push_front(project.clone());
        Ok(project)
    }
}

pub(crate) struct Server {
    listener: TcpListener,
    port: u16,
    keys: Keys,
    app: Arc<App>,
}

impl Server {
    /// Listens on the loopback address. Port 0 is any free one.
    pub(crate) fn bind(path: &Path, port: u16, settings: Settings) -> Result<Self> {
        if !settings.options.read.conventions.is_empty() {
            return Err(Error::bad_input(
                "--read-as",
                "the page imports nothing, and saves pixels",
                "Leave it out",
            ));
        }
        let catalog = Catalog::new(path)?;
        let taken =
            |error| Error::bad_input(format!("port {port}"), error, "Choose another with --port");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(taken)?;
        let port = listener.local_addr().map_err(taken)?.port();
        let (resources, jobs, projects) = Default::default();
        let app = Arc::new(App { settings, catalog, resources, jobs, projects });
        Ok(Self { listener, port, keys: Keys::new(), app })
    }

    pub(crate) fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.keys.token)
    }

    /// An address that leads to the page once. Other users can read a browser's command line.
    pub(crate) fn address_for_one_use(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.keys.ticket)
    }

    pub(crate) fn run(self) -> Result<()> {
        use axum::serve::ListenerExt;

        let Self { listener, keys, app, .. } = self;
        let serve = async {
            listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(listener)?;
            // Otherwise a small reply can wait 40 ms for the browser's acknowledgement.
            let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
            axum::serve(listener, routes::router(keys, app)).await
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let ended = runtime.and_then(|runtime| runtime.block_on(serve));
        ended.map_err(|error| Error::failed("the server", error, "Start it again"))
    }
}
