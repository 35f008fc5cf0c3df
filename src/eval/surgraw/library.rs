//! Search over the user's documents, with BM25.

use std::path::Path;

use bm25::{Document, Language, SearchEngine, SearchEngineBuilder};

use crate::eval::run::digest;
use crate::eval::statement::pattern;
use crate::media::text;
use crate::{Error, Result};

/// In characters, as in the authors' code.
const CHUNK: usize = 400;
const OVERLAP: usize = 50;
/// BM25 has no fixed scale, so the authors' similarity of 0.5 becomes a share of the best score.
const SHARE_OF_BEST: f32 = 0.5;
/// Each document costs a request; the authors' corpus has three.
const MOST_DOCUMENTS: usize = 3;
const MOST_CHUNKS_EACH: usize = 4;

pub(super) struct Library {
    /// A chunk's key is its document's number and its own.
    engine: SearchEngine<(usize, usize)>,
    pub fingerprint: String,
}

impl Library {
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let (mut documents, mut skipped) = (Vec::new(), 0);
        let walk = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.')
        };
        for entry in walk.filter_entry(is_shown) {
            let entry = entry.map_err(|error| Error::reading(folder, error))?;
            let extension = entry.path().extension().unwrap_or_default().to_ascii_lowercase();
            match extension.to_str() {
                _ if entry.file_type().is_dir() => {}
                Some("txt" | "md") => documents.push(text::read(entry.path())?),
                Some("html" | "htm") => documents.push(without_tags(&text::read(entry.path())?)),
                _ => skipped += 1,
            }
        }
        let remedy = "Save the documents as .txt, .md or .html";
        if documents.iter().all(|document| document.trim().is_empty()) {
            return Err(Error::bad_file(folder, "there is no text to search", remedy));
        }
        if skipped > 0 {
            log::warn!(
                "{}: {skipped} files of other kinds are not searched. {remedy}.",
                folder.display()
            );
        }
        Ok(Self::new(&documents))
    }

    fn new(documents: &[String]) -> Self {
        let numbered = documents.iter().enumerate().flat_map(|(number, document)| {
            let chunks = chunks(document).into_iter().enumerate();
            chunks.map(move |(at, chunk)| Document::new((number, at), chunk))
        });
        let engine = SearchEngineBuilder::with_documents(Language::English, numbered).build();
        Self { engine, fingerprint: digest(documents.join("\0")) }
    }

    /// The best passages of each of the best documents.
    pub(super) fn search(&self, question: &str) -> Vec<Vec<String>> {
        let mut hits = self.engine.search(question, None);
        // The engine orders ties by chance, and a resumed run must send the same prompts.
        hits.sort_by(|a, b| b.score.total_cmp(&a.score).then(a.document.id.cmp(&b.document.id)));
        let least = hits.first().map_or(0.0, |best| best.score * SHARE_OF_BEST);
        let mut found: Vec<(usize, Vec<String>)> = Vec::new();
        for hit in hits.into_iter().take_while(|hit| hit.score >= least) {
            let Document { id: (number, _), contents } = hit.document;
            match found.iter_mut().find(|document| document.0 == number) {
                Some((_, passages)) if passages.len() < MOST_CHUNKS_EACH => passages.push(contents),
                Some(_) => {}
                None => found.push((number, vec![contents])),
            }
        }
        found.into_iter().take(MOST_DOCUMENTS).map(|(_, passages)| passages).collect()
    }
}

fn chunks(document: &str) -> Vec<String> {
    let text: Vec<char> =
        document.split_whitespace().collect::<Vec<_>>().join(" ").chars().collect();
    let starts = (0..text.len()).step_by(CHUNK - OVERLAP);
    let starts = starts.filter(|&start| start == 0 || start + OVERLAP < text.len());
    starts.map(|start| text[start..].iter().take(CHUNK).collect()).collect()
}

fn without_tags(html: &str) -> String {
    let markup = pattern!(r"(?is)<script\b.*?</script>|<style\b.*?</style>|<!--.*?-->|<[^>]*>");
    let entities = [
        ("&nbsp;", " "),
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#39;", "'"),
        ("&amp;", "&"),
    ];
    let text = markup.replace_all(html, " ").into_owned();
    entities.into_iter().fold(text, |text, (entity, character)| text.replace(entity, character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_have_400_characters_and_overlap_by_50() {
        let text: String = ('а'..='я').cycle().take(760).collect();
        let chunks = chunks(&text);
        assert_eq!(chunks.iter().map(|c| c.chars().count()).collect::<Vec<_>>(), [400, 400, 60]);
        assert!(chunks[1].starts_with(&chunks[0].chars().skip(350).collect::<String>()));
    }

    #[test]
    fn only_documents_on_the_subject_are_found() {
        let page =
            without_tags("<style>p {}</style><p>Lymph nodes are dissected &amp; sent off.</p>");
        let library = Library::new(&["The bladder is drained.".to_owned(), page]);
        let found = library.search("Why dissect a lymph node?");
        assert_eq!(found, [["Lymph nodes are dissected & sent off."]]);
        assert!(library.search("What is the stapler for?").is_empty());
    }
}
