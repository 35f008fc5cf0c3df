//! The viewer's layout, which Rerun calls a blueprint.
//!
//! The SDK's builder cannot place a 3D view's eye, so this logs the blueprint's entities itself.

use re_sdk::external::re_log_types::BlueprintActivationCommand;
use re_sdk::{RecordingStream, RecordingStreamBuilder, RecordingStreamResult};
use re_sdk_types::VisualizableArchetype;
use re_sdk_types::archetypes::Points3D;
use re_sdk_types::blueprint::archetypes as parts;
use re_sdk_types::blueprint::components::{
    AutoLayout, AutoViews, BackgroundKind, ColumnShare, ContainerKind, Corner2D, IncludedContent,
    LoopMode, PanelState, PlayState, RootContainer, RowShare,
};
use re_sdk_types::components::PointShading;
use re_sdk_types::datatypes::{Bool, Float32, Uuid};

use super::recording::{APPLICATION, SECONDS, object_path, rerun_colour};
use super::{ViewOptions, Viewpoint};
use crate::draw;
use crate::geometry::Camera;
use crate::scene::Object;

const BACKDROP: draw::Colour = [18, 20, 26];

/// What the layout depends on.
pub(super) struct Layout<'a> {
    pub objects: &'a [Object],
    pub options: &'a ViewOptions,
    /// The scope and the scene's depth when the recording starts.
    pub start: (Camera, f32),
    /// Whether there is a question's answer to show, and whether its calls gave series to plot.
    pub answer: Option<AnswerPanes>,
}

#[derive(Clone, Copy)]
pub(super) struct AnswerPanes {
    pub plots: bool,
}

impl Layout<'_> {
    pub(super) fn send(&self, recording: &RecordingStream) -> RecordingStreamResult<()> {
        let (stream, storage) =
            RecordingStreamBuilder::new(APPLICATION).enabled(true).blueprint().memory()?;
        stream.set_time_sequence("blueprint", 0);
        let panes = Panes(&stream);
        let root = RootContainer(self.arrange(&panes)?);
        let viewport = parts::ViewportBlueprint::new()
            .with_root_container(root)
            .with_auto_layout(AutoLayout(Bool(false)))
            .with_auto_views(AutoViews(Bool(false)));
        stream.log("viewport", &viewport)?;
        for panel in ["blueprint_panel", "selection_panel"] {
            stream.log(panel, &parts::PanelBlueprint::new().with_state(PanelState::Collapsed))?;
        }
        let time_panel = parts::TimePanelBlueprint::new()
            .with_state(PanelState::Collapsed)
            .with_timeline(SECONDS)
            .with_play_state(PlayState::Playing)
            .with_loop_mode(LoopMode::All);
        stream.log("time_panel", &time_panel)?;

        let messages = storage.take();
        if let Some(blueprint_id) = messages.first().map(|first| first.store_id().clone()) {
            let activation =
                BlueprintActivationCommand { blueprint_id, make_active: true, make_default: true };
            recording.send_blueprint(messages, activation);
        }
        Ok(())
    }

    fn arrange(&self, panes: &Panes) -> RecordingStreamResult<Uuid> {
        let mut clouds = [self.cloud_view(panes, false)?, self.cloud_view(panes, true)?];
        if self.options.by_object {
            clouds.reverse();
        }
        let clouds = panes.group(ContainerKind::Tabs, &clouds.map(|id| (view_path(id), 1.0)))?;
        let mut pictures = Vec::new();
        for (name, origin) in [("Video", "video"), ("Objects", "masks"), ("Depth", "depth")] {
            pictures.push((view_path(panes.view("2D", name, origin)?), 1.0));
        }
        let pictures = panes.group(ContainerKind::Vertical, &pictures)?;

        let mut left = group_path(clouds);
        if let Some(AnswerPanes { plots }) = self.answer {
            let mut below = vec![(view_path(panes.view("TextDocument", "Answer", "answer")?), 1.0)];
            if plots {
                let plot = view_path(panes.view("TimeSeries", "Tool calls", "series")?);
                let legend = parts::PlotLegend::new().with_corner(Corner2D::LeftTop);
                panes.0.log(format!("{plot}/PlotLegend"), &legend)?;
                below.push((plot, 1.0));
            }
            let below = group_path(panes.group(ContainerKind::Horizontal, &below)?);
            left = group_path(panes.group(ContainerKind::Vertical, &[(left, 2.0), (below, 1.0)])?);
        }
        panes.group(ContainerKind::Horizontal, &[(left, 3.2), (group_path(pictures), 1.0)])
    }

    fn cloud_view(&self, panes: &Panes, by_object: bool) -> RecordingStreamResult<Uuid> {
        let id = panes.view("3D", if by_object { "By object" } else { "True colour" }, "world")?;
        let property = |name: &str| format!("{}/{name}", view_path(id));
        let backdrop = parts::Background::new(BackgroundKind::SolidColor);
        panes.0.log(property("Background"), &backdrop.with_color(rerun_colour(BACKDROP)))?;
        panes.0.log(property("LineGrid3D"), &parts::LineGrid3D::new().with_visible(false))?;
        panes.0.log(property("EyeControls3D"), &self.eye())?;
        for object in self.objects.iter().filter(|_| by_object) {
            let look = Points3D::update_fields()
                .with_colors([rerun_colour(draw::colour(object.id))])
                .with_point_shading(PointShading::Gradient);
            panes.restyle(id, &object_path(object, "points"), &look)?;
        }
        Ok(id)
    }

    fn eye(&self) -> parts::EyeControls3D {
        let (camera, depth) = self.start;
        let in_world =
            |point: [f32; 3]| camera.camera_from_world.apply_inverse(point.map(|x| x * depth));
        // In the scope's axes and in scene depths. From the front the eye sits a little off the
        // scope, or the cloud would look as flat as the video.
        let (position, target) = match self.options.viewpoint {
            Viewpoint::Front => ([0.34, -0.18, -0.3], [-0.04, 0.03, 0.9]),
            Viewpoint::Side => ([1.45, -0.25, 0.35], [0.0, 0.0, 0.75]),
            Viewpoint::Top => ([0.0, -1.65, 0.35], [0.0, 0.0, 0.7]),
        };
        parts::EyeControls3D::new()
            .with_position(in_world(position))
            .with_look_target(in_world(target))
            .with_eye_up(up_of(&camera))
    }
}

/// The top of the camera's picture, in world axes.
fn up_of(camera: &Camera) -> [f32; 3] {
    let [x, y, z, _] = camera.extrinsics()[1];
    [-x, -y, -z]
}

fn view_path(id: Uuid) -> String {
    format!("view/{id}")
}

fn group_path(id: Uuid) -> String {
    format!("container/{id}")
}

/// Writes views and their containers to a blueprint's stream.
struct Panes<'a>(&'a RecordingStream);

impl Panes<'_> {
    /// A view of everything under `origin`.
    fn view(&self, class: &str, name: &str, origin: &str) -> RecordingStreamResult<Uuid> {
        let id = Uuid::random();
        let contents = parts::ViewContents::new(["$origin/**"]);
        self.0.log(format!("{}/ViewContents", view_path(id)), &contents)?;
        let view = parts::ViewBlueprint::new(class).with_display_name(name);
        self.0.log(view_path(id), &view.with_space_origin(origin))?;
        Ok(id)
    }

    /// A container of views or containers, each with its share of the room.
    fn group(
        &self,
        kind: ContainerKind,
        children: &[(String, f32)],
    ) -> RecordingStreamResult<Uuid> {
        let id = Uuid::random();
        let paths = children.iter().map(|(path, _)| IncludedContent(path.as_str().into()));
        let shares = children.iter().map(|(_, share)| Float32(*share));
        let group = parts::ContainerBlueprint::new(kind).with_contents(paths);
        let group = match kind {
            ContainerKind::Horizontal => group.with_col_shares(shares.map(ColumnShare)),
            ContainerKind::Vertical => group.with_row_shares(shares.map(RowShare)),
            _ => group,
        };
        self.0.log(group_path(id), &group)?;
        Ok(id)
    }

    /// Shows an entity differently in one view, so that its points are stored only once.
    fn restyle(
        &self,
        view: Uuid,
        entity: &re_sdk::EntityPath,
        look: &Points3D,
    ) -> RecordingStreamResult<()> {
        let base =
            parts::ViewContents::blueprint_base_visualizer_path_for_entity(view.into(), entity);
        let visualizer = look.visualizer();
        let path = base.join(&re_sdk::EntityPath::from_single_string(visualizer.id.0.to_string()));
        self.0.log(path.clone(), &parts::VisualizerInstruction::new(visualizer.visualizer_type))?;
        self.0.log_serialized_batches(path, false, visualizer.overrides)?;
        self.0.log(base, &parts::ActiveVisualizers::new([visualizer.id]))
    }
}
