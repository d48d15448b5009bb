//! Authors' own pages, and their text around the generated parts.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use trueform::{Function, Object, Resource, Result};
use trueform_author::docs::{Sources, Stale, Tree};

use crate::{acme, schema_of};

/// A **queue** of `job_id`s, as in [the manual](https://example.com/a_b).
/// It has 2 * 3 _parts_.
#[derive(Resource)]
struct JobQueue {
    #[tf(id)]
    name: String,
}

#[derive(Resource)]
struct Topic {
    #[tf(id)]
    name: String,
}

/// Joins words.
#[derive(Object)]
struct Join {
    separator: String,
    #[tf(variadic)]
    words: Vec<String>,
}

impl Function for Join {
    type Output = String;

    fn call(self) -> Result<String> {
        Ok(self.words.join(&self.separator))
    }
}

struct Repository(TempDir);

impl Repository {
    fn with(files: &[(&str, &str)]) -> Self {
        let repository = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| repository.put(path, text));
        repository
    }

    fn put(&self, path: &str, text: &str) {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn generate(&self) -> Result<Vec<Stale>, String> {
        let provider = acme::<()>([JobQueue::schema(), Topic::schema()]).function::<Join>();
        let sources = Sources::in_folder(self.0.path());
        let tree = Tree::of(&"acme".parse().unwrap(), &schema_of(provider), &sources);
        let stale = tree.and_then(|tree| tree.write(&self.0.path().join("docs")));
        stale.map_err(|error| error.detail.replace('\\', "/"))
    }

    /// A page, without the mark that says where it came from.
    fn page(&self, path: &str) -> String {
        let text = fs::read_to_string(self.0.path().join("docs").join(path)).unwrap();
        let lines = text.lines().filter(|line| !line.contains("Written by `trueform docs`"));
        Vec::from_iter(lines).join("\n").trim_start().to_owned()
    }
}

const OWN_TEMPLATE: &str = "templates/resources/job_queue.md.tmpl";

const TEMPLATE: &str = r#"---
page_title: "{{.Name}} {{.Type}} - {{.ProviderName}}"
subcategory: "Messaging"
description: |-
{{ .Description | plainmarkdown | trimspace | prefixlines "  " }}
---

{{ if .HasExamples -}}
## Examples
{{- range .ExampleFiles }}

{{ tffile . }}
{{- end }}
{{- end }}

{{ .SchemaMarkdown | trimspace }}
{{- if or .HasImport .HasImportIDConfig }}

{{ codefile "shell" .ImportFile }}
{{- end }}
"#;

const PAGE: &str = r#"---
page_title: "acme_job_queue Resource - terraform-provider-acme"
subcategory: "Messaging"
description: |-
  A queue of job_ids, as in the manual.
  It has 2 * 3 parts.
---

## Examples

```terraform
second
```

```terraform
first {{ .Name }}
```

## Schema

### Required

- `name` (string)

```shell
import it
```"#;

#[test]
fn a_template_in_the_style_of_tfplugindocs_is_filled_in_however_it_was_saved() {
    for (mark, line_end) in [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")] {
        let template = mark.to_owned() + &TEMPLATE.replace('\n', line_end);
        let repository = Repository::with(&[
            (OWN_TEMPLATE, &template),
            ("examples/resources/acme_job_queue/resource.tf", "first {{ .Name }}\n"),
            ("examples/resources/acme_job_queue/resource-2.tf", "second\n"),
            ("examples/resources/acme_job_queue/import.sh", "import it\n"),
        ]);
        repository.generate().unwrap();
        assert_eq!(repository.page("resources/job_queue.md"), PAGE);
        assert_eq!(repository.generate().unwrap(), []);
    }
}

#[test]
fn a_page_takes_its_own_template_or_else_that_of_its_kind() {
    let plain = Repository::with(&[]);
    plain.generate().unwrap();
    let repository = Repository::with(&[
        ("templates/resources.md.tmpl", "---\nsubcategory: All\n---\n\n{{ .BodyMarkdown }}"),
        ("templates/resources/acme_topic.html.markdown", "As {{ written }}"),
        ("templates/index.md.tmpl", "{{ .ProviderShortName | upper }}"),
        (
            "templates/functions.md.tmpl",
            "{{ .FunctionArgumentsMarkdown }}|{{ if .HasVariadic }}{{ .FunctionVariadicArgumentMarkdown }}{{ end }}",
        ),
        ("templates/.gitkeep", ""),
    ]);
    repository.generate().unwrap();
    let body = plain.page("resources/job_queue.md").split_once("\n---\n").unwrap().1.to_owned();
    assert_eq!(
        repository.page("resources/job_queue.md"),
        format!("---\nsubcategory: All\n---\n{body}")
    );
    assert_eq!(repository.page("resources/topic.md"), "As {{ written }}");
    assert_eq!(repository.page("index.md"), "ACME");
    let arguments = "1. `separator` (string)|2. `words` (string, any number of them)";
    assert_eq!(repository.page("functions/join.md"), arguments);
}

#[test]
fn a_guide_comes_and_goes_with_its_template_and_other_guides_stay() {
    let repository = Repository::with(&[
        ("templates/guides/start.md.tmpl", "Use {{ .ProviderShortName }}."),
        ("docs/guides/mine.md", "Mine."),
    ]);
    repository.generate().unwrap();
    assert_eq!(repository.page("guides/start.md"), "Use acme.");
    let root = repository.0.path();
    fs::copy(root.join("docs/index.md"), root.join("docs/guides/copy.md")).unwrap();
    fs::remove_file(root.join("templates/guides/start.md.tmpl")).unwrap();
    let gone = Stale::Obsolete(Path::new("guides").join("start.md"));
    assert_eq!(repository.generate().unwrap(), [gone]);

    repository.put("templates/guides/mine.md", "Theirs.");
    assert!(repository.generate().unwrap_err().contains("will not overwrite it"));
    assert_eq!(repository.page("guides/mine.md"), "Mine.");
}

#[test]
fn actions_mean_what_they_do_in_go() {
    let cases = [
        ("a  {{- /* }} */ -}}\n b", "ab"),
        (r#"{{ "{{" }} {{ `}}"` }}"#, r#"{{ }}""#),
        (r#"{{ index (split .Name "_") 1 | title }}"#, "Job"),
        (
            r#"{{ printf "%s/%q/%d%%" .Type .Name (len .Name) }}"#,
            r#"Resource/"acme_job_queue"/14%"#,
        ),
        (
            r#"{{ range $i, $w := split "a b" " " }}{{ $i }}{{ $w }}{{ . }}{{ $.Type }} {{ end }}"#,
            "0aaResource 1bbResource ",
        ),
        ("{{ range .ExampleFiles }}some{{ else }}none{{ end }}", "none"),
        (r#"{{ if eq .Type "a" "b" }}1{{ else if ne .Type "a" }}2{{ else }}3{{ end }}"#, "2"),
        (
            r#"{{ $x := "out" }}{{ with $x := .Type }}{{ . | lower }}{{ $x }}{{ end }}{{ $x }}"#,
            "resourceResourceout",
        ),
        (
            r#"{{ and .HasExample (tffile .ExampleFile) }} {{ or "" "é" }} {{ not 0 }}"#,
            "false é true",
        ),
    ];
    for (template, page) in cases {
        let repository = Repository::with(&[(OWN_TEMPLATE, template)]);
        repository.generate().unwrap();
        assert_eq!(repository.page("resources/job_queue.md"), page, "{template}");
    }
}

#[test]
fn what_is_not_supported_is_an_error_with_its_file_and_line() {
    let deep_blocks = "{{ if true }}".repeat(100_000);
    let deep_brackets = format!("{{{{ {} }}}}", "(".repeat(100_000));
    let cases = [
        ("{{ .Nmae }}", "has no `.Nmae`. It has .BodyMarkdown"),
        ("{{ if false }}{{ html .Name }}{{ end }}", "`html` is not supported"),
        (r#"{{ template "x" }}"#, "`template` is not supported"),
        ("{{ if .HasExample }}\n\n", "has no `{{ end }}`"),
        ("{{ end }}", "no `if`, `with` or `range` is open"),
        ("{{ .Name", "has no `}}`"),
        ("{{ }}", "a value is missing"),
        ("{{ . }}", "the whole page"),
        ("{{ $x }}", "`$x` is not declared"),
        ("{{ $x = 1 }}", "assignment"),
        ("{{ .Name .Type }}", "only a function"),
        ("{{ with .Name }}{{ .Type }}{{ end }}", "write `$.Type`"),
        ("{{ range .Name }}{{ end }}", "takes a list"),
        ("{{ upper 1 }}", "`upper` takes one string"),
        (r#"{{ printf "%5s" .Name }}"#, "supports only %s"),
        ("{{ tffile .ExampleFile }}", "`{{ if .HasExample }}`"),
        (r#"{{ tffile "gone.tf" }}"#, "there is no file gone.tf"),
        ("{{ tffile “a.tf” }}", "'“' is not supported"),
        (&deep_blocks, "nested too deeply"),
        (&deep_brackets, "nested too deeply"),
    ];
    for (action, message) in cases {
        let template = format!("{{{{/* one\ntwo */ -}}}}\n\n{action}");
        let error = Repository::with(&[(OWN_TEMPLATE, &template)]).generate().unwrap_err();
        assert!(error.contains("job_queue.md.tmpl:4: ") && error.contains(message), "{error}");
    }
}

#[test]
fn a_file_that_would_be_left_unused_is_an_error() {
    let cases = [
        ("templates/resources/queue.md.tmpl", "nothing of this kind and name"),
        ("templates/resources/acme_job_queue.md", "is for the same page"),
        ("templates/resources/job_queue.md", "is for the same page"),
        ("templates/resource.md.tmpl", "not the template of any page"),
        ("templates/guides/logo.png", "not the template of any page"),
    ];
    for (path, message) in cases {
        let repository = Repository::with(&[(OWN_TEMPLATE, ""), (path, "")]);
        let error = repository.generate().unwrap_err();
        assert!(error.contains(path) && error.contains(message), "{error}");
        assert!(!repository.0.path().join("docs").exists());
    }
}
