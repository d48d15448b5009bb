use std::fs;
use std::path::Path;

use trueform::untyped::Schema;
use trueform::{Context, Created, Found, Lifecycle, Object, Resource, Result, Secret, Unreadable};
use trueform_author::docs::{Sources, Stale, Tree};

use crate::{acme, schema_of};

/// A "cluster": hosts.
///
/// It takes a while.
#[derive(Resource)]
#[tf(import = "clusters/{name}")]
struct Cluster {
    /// Its name.
    #[tf(id, replace, pattern = "[a-z]+")]
    name: String,
    #[tf(default = 10, range = 1..=500)]
    disk_gb: i64,
    password: Unreadable<Option<Secret<String>>>,
    #[tf(block, key = zone)]
    host: Vec<Host>,
}

/// A host.
#[derive(Object)]
struct Host {
    #[tf(one_of = ["a", "b"])]
    zone: String,
    #[tf(output)]
    cores: u8,
}

const PAGE: &str = r#"
page_title: "acme_cluster Resource - acme"
description: "A \"cluster\": hosts."
---

# acme_cluster (Resource)

A "cluster": hosts.

It takes a while.

## Example

````terraform
# ```
resource "acme_cluster" "it" {}
````

## Schema

### Required

- `name` (string) Its name. Must match `[a-z]+`. **A change replaces the object.**

### Optional

- `disk_gb` (number) Defaults to `10`. Must be a whole number. Must be at least 1 and at most 500.
- `host` (list of blocks) A host. The order does not matter. See [below](#in-host).
- `password` (string, sensitive) It cannot be read back, so a change made elsewhere goes unnoticed.

<a id="in-host"></a>
## In `host`

### Required

- `zone` (string) Must be one of "a", "b".

### Read-only

- `cores` (number)

## Import

Write each argument's value in place of its name and braces:

```terraform
import {
  to = acme_cluster.example
  id = "clusters/{name}"
}
```

In place of `id`, an `import` block can have an `identity` with these attributes:

- `name` (string)
"#;

fn tree(root: &Path, resources: impl IntoIterator<Item = Schema>) -> Tree {
    let schema = schema_of(acme::<()>(resources));
    Tree::of(&"acme".parse().unwrap(), &schema, &Sources::in_folder(root)).unwrap()
}

#[test]
fn a_page_says_what_the_protocol_cannot() {
    let root = tempfile::tempdir().unwrap();
    let examples = root.path().join("examples/resources/acme_cluster");
    fs::create_dir_all(&examples).unwrap();
    let example = "\u{feff}# ```\r\nresource \"acme_cluster\" \"it\" {}\r\n";
    fs::write(examples.join("resource.tf"), example).unwrap();
    tree(root.path(), [Cluster::schema()]).write(root.path()).unwrap();
    let page = fs::read_to_string(root.path().join("resources/cluster.md")).unwrap();
    assert_eq!(&page[page.find("\npage_title").unwrap()..], PAGE);
}

#[test]
fn only_our_own_pages_are_rewritten_or_removed() {
    let root = tempfile::tempdir().unwrap();
    let root = root.path();
    let page = Path::new("resources/cluster.md");
    let first = tree(root, [Cluster::schema()]);
    assert_eq!(first.write(root).unwrap().len(), 2);
    let with_crlf = fs::read_to_string(root.join(page)).unwrap().replace('\n', "\r\n");
    fs::write(root.join(page), with_crlf).unwrap();
    assert_eq!(first.compare(root).unwrap(), []);

    let reworded = tree(root, [Cluster::schema().doc("Hosts.")]);
    assert_eq!(reworded.compare(root).unwrap(), [Stale::Outdated(page.into())]);
    fs::write(root.join("resources/notes.md"), "mine").unwrap();
    fs::copy(root.join(page), root.join("resources/cluster.md.orig")).unwrap();
    assert_eq!(tree(root, []).write(root).unwrap(), [Stale::Obsolete(page.into())]);
    assert!(root.join("resources/notes.md").exists() && !root.join(page).exists());

    fs::write(root.join(page), "mine too").unwrap();
    assert!(first.write(root).unwrap_err().detail.contains("will not overwrite it"));
    assert_eq!(fs::read_to_string(root.join(page)).unwrap(), "mine too");
}

#[derive(Resource)]
struct Team {
    #[tf(output, id)]
    id: u64,
}

impl Lifecycle for Team {
    type Client = ();

    const IMPORT_DOC: &str = "Or write `@NAME`.";

    async fn resolve_import(_: &Context<()>, _: &str) -> Result<Option<TeamId>> {
        Ok(None)
    }

    async fn create(_: &Context<()>, _: TeamInput) -> Result<Created<Self>> {
        Ok(Created::Accepted(1))
    }

    async fn read(_: &Context<()>, _: &TeamId) -> Result<Found<Self>> {
        Ok(Found::Gone)
    }

    async fn delete(_: &Context<()>, _: &TeamId) -> Result<()> {
        Ok(())
    }
}

#[test]
fn a_page_says_what_else_an_import_accepts() {
    let root = tempfile::tempdir().unwrap();
    let schema = schema_of(acme::<()>([]).resource::<Team>());
    let tree = Tree::of(&"acme".parse().unwrap(), &schema, &Sources::in_folder(root.path()));
    tree.unwrap().write(root.path()).unwrap();
    let page = fs::read_to_string(root.path().join("resources/team.md")).unwrap();
    assert!(page.contains("  id = \"{id}\"\n}\n```\n\nOr write `@NAME`.\n\n"), "{page}");
}
