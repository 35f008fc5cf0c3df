//! The scene's object table, as it grows from window to window.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::geometry::{Camera, Grid};
use crate::scene::{Cloud, Label, Masks, Object, ObjectId};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Roster(Vec<Entry>);

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Entry {
    /// Its label in the masks.
    value: u8,
    /// The paper's method can make several instances of one label; 0 is the largest.
    rank: usize,
    label: Label,
}

impl Roster {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    fn enrol(&mut self, value: u8, rank: usize, masks: &Masks) -> Option<ObjectId> {
        self.find(value, rank).or_else(|| {
            self.0.push(Entry { value, rank, label: masks.label(value)?.clone() });
            Some(self.0.len() - 1)
        })
    }

    fn find(&self, value: u8, rank: usize) -> Option<ObjectId> {
        self.0.iter().position(|entry| (entry.value, entry.rank) == (value, rank))
    }

    /// Enrols a window's objects, and turns `cloud`'s instances, whose labels are `values`, into
    /// their ids. Ids follow the instances' order in the paper's preset, and the legend's otherwise.
    pub(super) fn admit(&mut self, cloud: &mut Cloud, values: &[u8], masks: &Masks, paper: bool) {
        let mut sizes = vec![0_usize; values.len()];
        for instance in cloud.instance.iter().filter_map(|&instance| usize::try_from(instance).ok())
        {
            sizes[instance] += 1;
        }
        let enrol_legend = |roster: &mut Self| {
            for (value, label) in (1..=u8::MAX).zip(&masks.legend) {
                if !paper || label.name.is_some() {
                    roster.enrol(value, 0, masks);
                }
            }
        };
        if !paper {
            enrol_legend(self);
        }
        let order = |instance: usize| (Reverse(sizes[instance]), instance);
        let ids: Vec<i32> = (0..values.len())
            .map(|this| {
                let same_label = (0..values.len()).filter(|&other| values[other] == values[this]);
                let rank = same_label.filter(|&other| order(other) < order(this)).count();
                self.enrol(values[this], rank, masks).map_or(-1, |id| id as i32)
            })
            .collect();
        enrol_legend(self);
        for instance in &mut cloud.instance {
            *instance = usize::try_from(*instance).map_or(-1, |instance| ids[instance]);
        }
    }

    /// Each label's main object id plus 1, or 0.
    pub(super) fn main_objects(&self) -> [u16; 256] {
        std::array::from_fn(|value| self.find(value as u8, 0).map_or(0, |id| id as u16 + 1))
    }

    /// Each pixel's object id plus 1. Where a label has several objects, each of its blobs goes to
    /// the one with the most `points` on it.
    pub(super) fn object_map(
        &self,
        labels: &Grid<u8>,
        camera: &Camera,
        points: impl Iterator<Item = ([f32; 3], i32)>,
    ) -> Grid<u16> {
        let main = self.main_objects();
        let mut map = labels.map(|&value| main[usize::from(value)]);
        if self.0.iter().all(|entry| entry.rank == 0) {
            return map;
        }
        let mut hits = Grid::filled(labels.size(), None);
        for (position, id) in points {
            let pixel = camera.project(position).and_then(|at| labels.size().pixel_at(at));
            if let (Some(pixel), Ok(id)) = (pixel, usize::try_from(id))
                && self.0[id].value == labels[pixel]
            {
                hits[pixel] = Some(id as u16);
            }
        }
        for blob in labels.components(|value| self.find(value, 1).is_some()) {
            let mut votes = vec![0_usize; self.len()];
            blob.pixels()
                .filter_map(|pixel| hits[pixel])
                .for_each(|id| votes[usize::from(id)] += 1);
            let winner = (0..self.len()).filter(|&id| votes[id] > 0).max_by_key(|&id| votes[id]);
            if let Some(id) = winner {
                blob.pixels().for_each(|pixel| map[pixel] = id as u16 + 1);
            }
        }
        map
    }

    /// The table. An object without a name takes its class's, numbered if it has company.
    pub(super) fn objects(&self) -> Vec<Object> {
        let given = |entry: &Entry| entry.label.name.clone().filter(|_| entry.rank == 0);
        let stem = |entry: &Entry| entry.label.name.clone().unwrap_or(entry.label.class.clone());
        let mut taken: Vec<String> =
            self.0.iter().filter_map(given).map(|name| name.to_lowercase()).collect();
        let mut objects = Vec::new();
        for (id, entry) in self.0.iter().enumerate() {
            let name = given(entry).unwrap_or_else(|| {
                let own = stem(entry);
                let alone = self.0.iter().filter(|other| stem(other) == own).count() == 1;
                let first_number = if entry.label.name.is_some() { 2 } else { 1 };
                let numbered = (first_number..).map(|number| format!("{own} {number}"));
                let mut names = alone.then(|| own.clone()).into_iter().chain(numbered);
                let name = names.find(|name| !taken.contains(&name.to_lowercase()));
                taken.extend(name.iter().map(|name| name.to_lowercase()));
                name.unwrap_or_default()
            });
            let Label { class, kind, .. } = entry.label.clone();
            objects.push(Object { id, name, class, kind });
        }
        objects
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::Kind;

    fn masks(labels: &[(Option<&str>, &str)]) -> Masks {
        let label = |&(name, class): &(Option<&str>, &str)| Label {
            name: name.map(String::from),
            class: class.into(),
            kind: Kind::from_name(class),
            value: 0,
            diameter_mm: None,
        };
        Masks { frames: Vec::new(), legend: labels.iter().map(label).collect() }
    }

    fn names(roster: &Roster) -> Vec<String> {
        roster.objects().into_iter().map(|object| object.name).collect()
    }

    #[test]
    fn every_label_is_an_object_with_a_name_of_its_own() {
        let masks = masks(&[
            (None, "Grasper"),
            (Some("grasper 1"), "Grasper"),
            (None, "Liver"),
            (None, "Grasper"),
        ]);
        let mut cloud = Cloud { instance: vec![0, -1, 1], ..Cloud::default() };
        let mut roster = Roster::default();
        roster.admit(&mut cloud, &[4, 1], &masks, false);
        assert_eq!(cloud.instance, [3, -1, 0]);
        assert_eq!(names(&roster), ["Grasper 2", "grasper 1", "Liver", "Grasper 3"]);
    }

    #[test]
    fn the_papers_instances_keep_their_order_and_the_largest_keeps_the_name() {
        let masks = masks(&[(Some("hook"), "Hook"), (Some("liver"), "Liver"), (None, "Fat")]);
        let mut cloud = Cloud { instance: vec![0, 1, 1], ..Cloud::default() };
        let mut roster = Roster::default();
        roster.admit(&mut cloud, &[2, 2], &masks, true);
        assert_eq!(cloud.instance, [0, 1, 1]);
        assert_eq!(names(&roster), ["liver 2", "liver", "hook"]);
    }
}
