//! The tools as a Model Context Protocol server on stdio.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use image::RgbImage;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Value, json};

use super::model::prompts;
use crate::media::images::{encode_jpeg, encode_png};
use crate::tools::{self, Output, Toolbox};
use crate::{Error, Result};

/// The argument that every tool gains when there are several scenes.
const SCENE: &str = "scene";
/// Some clients refuse a result over 1 MB, and base64 adds a third.
const LARGEST_PNG: usize = 700_000;

/// Serves the tools of named scenes to an MCP client on stdio, until it hangs up.
pub fn serve_mcp(scenes: Vec<(String, Toolbox)>) -> Result<()> {
    let names: std::collections::HashSet<_> = scenes.iter().map(|(name, _)| name).collect();
    if names.len() != scenes.len().max(1) {
        let cause = "there is no scene, or two have one name";
        return Err(Error::bad_input("MCP", cause, "Give each scene a name of its own"));
    }
    let broken = |error: &dyn std::fmt::Display| {
        Error::failed("MCP", error, "Start this command from an MCP client; see `lap4d mcp --help`")
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|error| broken(&error))?;
    let served = runtime.block_on(async {
        match Server(Arc::new(scenes)).serve(rmcp::transport::stdio()).await {
            Ok(session) => session.waiting().await.map(drop).map_err(|error| broken(&error)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(broken(&error)),
        }
    });
    // Dropping the runtime would wait for a read of stdin that may never end.
    runtime.shutdown_background();
    served
}

#[derive(Clone)]
struct Server(Arc<Vec<(String, Toolbox)>>);

impl Server {
    fn names(&self) -> Vec<&str> {
        self.0.iter().map(|(name, _)| name.as_str()).collect()
    }

    fn tools(&self) -> Vec<Tool> {
        let tool = |spec: tools::Spec| {
            let mut schema = spec.schema;
            if self.0.len() > 1 {
                let description = "The clip to look at";
                schema["properties"][SCENE] =
                    json!({"type": "string", "enum": self.names(), "description": description});
                let mut required = schema["required"].as_array().cloned().unwrap_or_default();
                required.push(SCENE.into());
                schema["required"] = required.into();
            }
            let schema = schema.as_object().cloned().unwrap_or_default();
            let harmless = ToolAnnotations::new().read_only(true).open_world(false);
            Tool::new(spec.name, spec.description, schema).with_annotations(harmless)
        };
        let mut named = std::collections::HashSet::new();
        self.0
            .iter()
            .flat_map(|it| it.1.specs())
            .filter(|it| named.insert(it.name))
            .map(tool)
            .collect()
    }

    fn toolbox(&self, wanted: Option<&Value>) -> Result<&Toolbox> {
        let found = match (wanted, self.0.as_slice()) {
            (None | Some(Value::Null), [only]) => Some(only),
            _ => self.0.iter().find(|(name, _)| wanted.is_some_and(|wanted| wanted == name)),
        };
        found.map(|(_, toolbox)| toolbox).ok_or_else(|| {
            let cause = wanted.map_or("missing".to_owned(), |name| format!("{name} is not served"));
            Error::bad_input(SCENE, cause, format!("Use one of: {}", self.names().join(", ")))
        })
    }

    fn call(&self, name: &str, mut arguments: JsonObject) -> Result<CallToolResult> {
        let toolbox = self.toolbox(arguments.remove(SCENE).as_ref())?;
        let Output { value, image } = toolbox.call_for_model(name, arguments.into())?;
        let mut content = vec![ContentBlock::text(value.to_string())];
        content.extend(image.as_ref().map(picture).transpose()?);
        Ok(CallToolResult::success(content))
    }
}

fn picture(image: &RgbImage) -> Result<ContentBlock> {
    let png = encode_png(image)?;
    Ok(match png.len() <= LARGEST_PNG {
        true => ContentBlock::image(STANDARD.encode(png), "image/png"),
        false => ContentBlock::image(STANDARD.encode(encode_jpeg(image, 85)?), "image/jpeg"),
    })
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let scenes = self.0.iter().map(|(name, toolbox)| {
            format!("Scene \"{name}\": {}", prompts::describe(toolbox.scene()))
        });
        let instructions: Vec<String> =
            [prompts::CONVENTIONS.to_owned()].into_iter().chain(scenes).collect();
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("lap4d", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions.join("\n"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // On a thread of its own, so that pings are answered during a long call.
        let server = self.clone();
        let call = move || server.call(&request.name, request.arguments.unwrap_or_default());
        let called = tokio::task::spawn_blocking(call).await;
        let called = called.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        // As a result rather than a protocol error, so that the model reads it and can try again.
        let refusal =
            |error: Error| CallToolResult::error(vec![ContentBlock::text(error.to_string())]);
        Ok(called.unwrap_or_else(refusal).into())
    }
}
