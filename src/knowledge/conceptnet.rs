//! Streams ConceptNet's assertions dump into a compact index of each English concept's strongest neighbours.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, BufWriter, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use fst::automaton::{Automaton, Str};
use fst::{IntoStreamer, Set, SetBuilder};
use serde::Deserialize;

use crate::models::{Store, write_whole};

const NEIGHBOURS_KEPT: usize = 10;
/// Far above the longest row of the official dump.
const LONGEST_ROW: u64 = 1 << 20;

/// Relations between words rather than things, and those that say what a thing is not.
const IGNORED_RELATIONS: [&str; 7] =
    ["Antonym", "DistinctFrom", "DerivedFrom", "Etymologically", "FormOf", "Not", "Synonym"];

/// Holds `concept TAB rank TAB neighbour` for each neighbour, so that a prefix search lists them in order.
pub struct ConceptNet(Set<Vec<u8>>);

#[derive(Debug, Default, PartialEq)]
pub struct Imported {
    pub rows: u64,
    pub edges: u64,
    pub concepts: usize,
}

impl ConceptNet {
    pub fn path(store: &Store) -> PathBuf {
        store.dir().join("conceptnet-1.fst")
    }

    /// `None` if nothing has been imported.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let read = || -> Result<Self> {
            let set = Set::new(std::fs::read(path)?)?;
            set.as_fst().verify()?;
            Ok(Self(set))
        };
        let opened = path.exists().then(read).transpose();
        opened.with_context(|| format!("cannot read {}; import ConceptNet again, or delete it", path.display()))
    }

    pub fn neighbours(&self, concept: &str) -> Vec<String> {
        let prefix = format!("{concept}\t");
        let keys = self.0.search(Str::new(&prefix).starts_with()).into_stream().into_strs().unwrap_or_default();
        keys.iter().filter_map(|key| key.rsplit('\t').next()).map(String::from).collect()
    }

    /// Reads the dump, gzipped or not. An index already at `path` is replaced only if the whole dump is good.
    pub fn import(dump: impl Read, path: &Path) -> Result<Imported> {
        let mut dump = BufReader::new(dump);
        let mut rows: Box<dyn BufRead> = match dump.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
            true => Box::new(BufReader::new(flate2::bufread::MultiGzDecoder::new(dump))),
            false => Box::new(dump),
        };
        let mut strongest: BTreeMap<String, Vec<(f32, String)>> = BTreeMap::new();
        let (mut imported, mut row) = (Imported::default(), String::new());
        loop {
            row.clear();
            let line = imported.rows + 1;
            if rows
                .by_ref()
                .take(LONGEST_ROW)
                .read_line(&mut row)
                .with_context(|| format!("cannot read line {line}"))?
                == 0
            {
                break;
            }
            imported.rows = line;
            if let Some((start, end, weight)) = parse_row(&row).with_context(|| format!("line {line}"))? {
                imported.edges += 1;
                keep_strongest(strongest.entry(start.clone()).or_default(), weight, &end);
                keep_strongest(strongest.entry(end).or_default(), weight, &start);
            }
        }
        ensure!(imported.edges > 0, "it has no edges between English concepts");
        imported.concepts = strongest.len();

        write_whole(path, |file| {
            let mut index = SetBuilder::new(BufWriter::new(file))?;
            for (concept, neighbours) in &strongest {
                for (rank, (_, neighbour)) in neighbours.iter().enumerate() {
                    index.insert(format!("{concept}\t{rank}\t{neighbour}"))?;
                }
            }
            Ok(index.finish()?)
        })?;
        Ok(imported)
    }
}

/// The two concepts and the weight of an edge that is of use; `None` for any other well-formed row.
fn parse_row(row: &str) -> Result<Option<(String, String, f32)>> {
    #[derive(Deserialize)]
    struct Details {
        weight: f32,
    }

    if row.trim().is_empty() {
        return Ok(None);
    }
    let mut fields = row.splitn(5, '\t').skip(1);
    let (Some(relation), Some(start), Some(end), Some(details)) =
        (fields.next(), fields.next(), fields.next(), fields.next())
    else {
        anyhow::bail!("expected ConceptNet's five tab-separated fields: edge, relation, start, end and details");
    };
    let (Some(start), Some(end)) = (english_term(start), english_term(end)) else { return Ok(None) };
    let relation = relation.trim_start_matches("/r/");
    if start == end || IGNORED_RELATIONS.iter().any(|ignored| relation.starts_with(ignored)) {
        return Ok(None);
    }
    let Details { weight } = serde_json::from_str(details).context("its details are not JSON with a weight")?;
    Ok((weight > 0.0).then(|| (start.replace('_', " "), end.replace('_', " "), weight)))
}

/// `ice_cream` from `/c/en/ice_cream/n/wn/food`.
fn english_term(uri: &str) -> Option<&str> {
    uri.strip_prefix("/c/en/")?.split('/').next().filter(|term| !term.is_empty() && !term.contains(char::is_control))
}

fn keep_strongest(neighbours: &mut Vec<(f32, String)>, weight: f32, neighbour: &str) {
    if let Some(known) = neighbours.iter().position(|(_, name)| name == neighbour) {
        if neighbours[known].0 >= weight {
            return;
        }
        neighbours.remove(known);
    }
    let rank = neighbours.partition_point(|(stronger, _)| *stronger >= weight);
    if rank < NEIGHBOURS_KEPT {
        neighbours.truncate(NEIGHBOURS_KEPT - 1);
        neighbours.insert(rank, (weight, neighbour.into()));
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;

    fn row(relation: &str, start: &str, end: &str, weight: f32) -> String {
        format!("/a/[]\t/r/{relation}\t/c/{start}\t/c/{end}\t{{\"dataset\": \"/d/test\", \"weight\": {weight}}}\n")
    }

    fn dump() -> String {
        row("AtLocation", "en/dog/n", "en/dog_house", 2.0)
            + &row("RelatedTo", "en/bone", "en/dog/n/wn/animal", 5.0)
            + &row("IsA", "en/dog", "en/bone", 0.5)
            + &row("Antonym", "en/dog", "en/cat", 9.0)
            + &row("RelatedTo", "fr/chien", "en/dog", 9.0)
    }

    fn gzipped(text: &str) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn keeps_english_neighbours_from_either_end_strongest_first() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("index");
        for bytes in
            [dump().into_bytes(), gzipped(&dump()), format!("\u{feff}{}", dump().replace('\n', "\r\n")).into_bytes()]
        {
            assert_eq!(ConceptNet::import(&bytes[..], &path).unwrap(), Imported { rows: 5, edges: 3, concepts: 3 });
            let index = ConceptNet::open(&path).unwrap().unwrap();
            assert_eq!(index.neighbours("dog"), ["bone", "dog house"]);
            assert_eq!(index.neighbours("dog house"), ["dog"]);
            assert!(index.neighbours("do").is_empty());
        }
    }

    #[test]
    fn a_bad_dump_is_refused_and_the_old_index_stays() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("index");
        ConceptNet::import(dump().as_bytes(), &path).unwrap();
        let whole = gzipped(&dump());
        for (bytes, cause) in [
            (&whole[..whole.len() - 20], "cannot read line"),
            ((dump() + "dog,bone\n").as_bytes(), "line 6: expected"),
            (&[][..], "no edges"),
        ] {
            let error = format!("{:#}", ConceptNet::import(bytes, &path).unwrap_err());
            assert!(error.contains(cause), "{error}");
            assert_eq!(ConceptNet::open(&path).unwrap().unwrap().neighbours("bone"), ["dog"]);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn the_index_holds_the_ten_strongest(edges in prop::collection::vec(("[a-d _]{1,2}x", 1..500u16), 1..60)) {
            let dir = tempfile::tempdir().unwrap();
            let path = dir.path().join("index");
            let dump: String = edges.iter().map(|(end, weight)| row("RelatedTo", "en/hub", &format!("en/{end}"), f32::from(*weight))).collect();
            ConceptNet::import(dump.as_bytes(), &path).unwrap();

            let mut weights = BTreeMap::new();
            for (end, weight) in &edges {
                let strongest = weights.entry(end.replace('_', " ")).or_insert(0);
                *strongest = (*strongest).max(*weight);
            }
            let mut expected: Vec<u16> = weights.values().copied().collect();
            expected.sort_by(|a, b| b.cmp(a));
            expected.truncate(NEIGHBOURS_KEPT);
            let found: Vec<u16> = ConceptNet::open(&path).unwrap().unwrap().neighbours("hub").iter().map(|name| weights[name]).collect();
            prop_assert_eq!(found, expected);
        }

        #[test]
        fn a_row_gives_only_clean_concepts(row in "(/c/en/|/r/|\t|\\{\"weight\": 1\\}|[\\PC\0]{0,3}){0,14}") {
            if let Ok(Some((start, end, weight))) = parse_row(&row) {
                prop_assert!(weight > 0.0 && [start, end].iter().all(|term| !term.is_empty() && !term.contains(['\t', '/'])));
            }
        }
    }
}
