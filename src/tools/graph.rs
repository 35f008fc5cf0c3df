//! `graph`: the distances of every pair of objects.

use petgraph::graph::{NodeIndex, UnGraph};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::Body;
use super::registry::{Range, Tool};
use super::{Output, Scope, Toolbox};
use crate::Result;
use crate::geometry::{Span, Timestep};
use crate::scene::ObjectId;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Request {
    #[serde(default)]
    range: Range,
}

impl Tool for Request {
    const NAME: &'static str = "graph";
    const DESCRIPTION: &'static str =
        "The scene graph: for every pair of object ids, what distance gives at each timestep.";

    fn run(self, toolbox: &Toolbox) -> Result<Output> {
        Output::of(toolbox.graph(self.range.0)?)
    }
}

/// The result of [`Toolbox::graph`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Graph {
    /// What the series cover.
    #[serde(flatten)]
    pub scope: Scope,
    /// The objects' names, by id.
    pub names: Vec<String>,
    /// One per pair, ordered by `a` and then `b`.
    pub edges: Vec<Edge>,
}

impl Graph {
    /// One timestep as a graph of `petgraph` 0.8, for paths, components and Graphviz.
    ///
    /// A node's index is its object's id. Two objects are joined if their distance is known.
    pub fn at(&self, timestep: Timestep) -> UnGraph<&str, f32> {
        let mut graph = UnGraph::default();
        for name in &self.names {
            graph.add_node(name.as_str());
        }
        let step = timestep.0.checked_sub(self.scope.range.first.0);
        graph.extend_with_edges(self.edges.iter().filter_map(|edge| {
            Some((NodeIndex::new(edge.a), NodeIndex::new(edge.b), (*edge.distances.get(step?)?)?))
        }));
        graph
    }
}

/// One pair of objects.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Edge {
    /// The lower id.
    pub a: ObjectId,
    /// The higher id.
    pub b: ObjectId,
    /// As [`Toolbox::distance`] gives them.
    pub distances: Vec<Option<f32>>,
}

impl Toolbox {
    /// The distances of every pair of objects over time.
    pub fn graph(&self, range: Option<Span>) -> Result<Graph> {
        let (scope, device) = (self.scope(range)?, self.device()?);
        let count = self.scene.objects().len();
        let pairs = (0..count).flat_map(|a| (a + 1..count).map(move |b| (a, b)));
        let blank = |(a, b)| Edge { a, b, distances: vec![None; scope.range.count()] };
        let mut edges: Vec<Edge> = pairs.map(blank).collect();
        for part in self.parts(scope.range) {
            let part = part?;
            let bodies: Vec<Body> = (0..count).map(|id| Body::of(&part.window, id)).collect();
            let measure = |timestep: Timestep| {
                let clouds: Vec<_> = bodies.iter().map(|b| self.measurable(b, timestep)).collect();
                device.closest_pairs(&clouds.iter().map(Vec::as_slice).collect::<Vec<_>>())
            };
            let timesteps: Vec<Timestep> = part.span.timesteps().collect();
            let rows = timesteps.into_par_iter().map(measure).collect::<Result<Vec<_>>>()?;
            for (timestep, row) in part.span.timesteps().zip(rows) {
                for (edge, closest) in edges.iter_mut().zip(row) {
                    let slot = &mut edge.distances[timestep.0 - scope.range.first.0];
                    *slot = slot.or(closest.map(|closest| closest.distance));
                }
            }
        }
        let names = self.scene.objects().iter().map(|object| object.name.clone()).collect();
        Ok(Graph { scope, names, edges })
    }
}
