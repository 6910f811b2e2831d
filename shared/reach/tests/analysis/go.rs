use domain::Ecosystem;

use crate::case::Case;
use crate::case::Outcome::*;

const CODEC: &str = "package codec

type Decoder struct{ Inner *Decoder }
type Encoder struct{}
type Stream struct{}
type Level int

func NewDecoder() (*Decoder, error) { return &Decoder{}, nil }
func Pair() (int, *Decoder) { return 0, new(Decoder) }
func Parse(text string) { unpack() }
func (d *Decoder) Decode() { unpack() }
func (d *Decoder) Reset2() {}
func (e Encoder) Decode() {}
func (s *Stream) Read(p []byte) (int, error) { unpack(); return 0, nil }
func (l Level) Check() { unpack() }
";

pub fn library() -> Case {
    let files = [
        ("go-codec/codec.go", CODEC),
        ("go-codec/unpack_linux.go", "//go:build linux\n\npackage codec\nfunc unpack() {}"),
        ("go-codec/unpack_test.go", "package codec\nfunc init() { unpack() }"),
        ("other/other.go", "package other\nfunc unpack() {}\nfunc Parse() { unpack() }"),
    ];
    let mut case = Case::new(Ecosystem::Go, "example.com/lib", &files)
        .symbol("example.com/lib/go-codec.unpack");
    case.inventory.projects[0].members[0].name = Some("example.com/app".into());
    case
}

#[track_caller]
pub fn check(expected: &[crate::case::Outcome], bodies: &[&str]) {
    let file = |body: &&str| {
        format!(
            "package main\nimport (\n\"io\"\n\"slices\"\n\"example.com/lib/go-codec\"\n)\n{body}\n"
        )
    };
    let files: Vec<String> = bodies.iter().map(file).collect();
    library().check("main.go", expected, &files.iter().map(String::as_str).collect::<Vec<_>>());
}

#[test]
fn types_and_flows_resolve_a_call() {
    let bodies = [
        "func main() { codec.Parse(\"\") }",
        "func init() { go func() { codec.Parse(\"\") }() }\nfunc main() {}",
        "func main() { d, _ := codec.NewDecoder(); d.Inner.Decode() }",
        "type mine struct{ *codec.Decoder }\nfunc main() { mine{}.Decode() }",
        "type D interface{ Decode() }\nfunc run(d D) { d.Decode() }\nfunc main() { run(&codec.Decoder{}) }",
        "type D interface{ Decode() }\ntype box struct{ D }\nfunc main() { b := box{&codec.Decoder{}}; b.Decode() }",
        "var table = map[string]func(string){\"a\": codec.Parse}\nfunc main() { key := \"a\"; table[key](\"\") }",
        "func main() { var all []*codec.Decoder; for _, d := range all { d.Decode() } }",
        "func f(v any) { switch d := v.(type) { case *codec.Decoder: d.Decode() } }\nfunc main() { f(nil) }",
        "func each[T any](f func(T)) { var t T; f(t) }\nfunc main() { each[string](codec.Parse) }",
    ];
    check(&[Resolved], &bodies);
}

#[test]
fn what_cannot_be_followed_is_never_cleared() {
    let bodies = [
        "func main() { io.ReadAll(&codec.Stream{}) }",
        "func main() { _, d := codec.Pair(); d.Decode() }",
        "func main() { slices.Clone([]*codec.Decoder{{}})[0].Decode() }",
        "func main() { _ = codec.Decoder{}; _ = `{{ .Decode }}` }",
        "func two(l codec.Level) (int, any) { return 0, l }\nfunc main() { _, v := two(1); v.(interface{ Check() }).Check() }",
        "const hook = \"Decode\"\nfunc main() { reflect.ValueOf(codec.Decoder{}).MethodByName(hook) }",
        "func main() { reflect.ValueOf(codec.Decoder{}).MethodByName(\"Dec\" + rest) }",
        "func run() int { codec.Parse(\"\"); return 0 }\nvar _ any = []int{run()}\nfunc main() {}",
        "func main() { var byKey map[codec.Stream]int; io.Copy(nil, byKey) }",
        "//go:linkname mine example.com/lib/go-codec.unpack\nfunc mine()\nfunc main() { mine() }",
        "import \"net/rpc\"\nfunc main() { rpc.Register(&codec.Decoder{}) }",
        "func main() { if { codec.Parse(\"\" }",
    ];
    check(&[Resolved, Possible], &bodies);
}

#[test]
fn namesakes_and_dead_code_are_cleared() {
    let bodies = [
        "func main() { codec.Encoder{}.Decode() }",
        "func main() { d, _ := codec.NewDecoder(); d.Reset2() }",
        "func Unused() { codec.Parse(\"\") }\nfunc main() {}",
        "type D interface{ Decode() }\nvar _ D = (*codec.Decoder)(nil)\nfunc main() { var d D = codec.Encoder{}; d.Decode() }",
    ];
    check(&[Clear], &bodies);
    library().check(
        "main.go",
        &[Clear],
        &["package main\nimport \"example.com/lib/other\"\nfunc main() { other.Parse() }"],
    );
}

#[test]
fn a_librarys_exports_are_entries_and_its_internal_packages_are_not() {
    let text = "package app\nimport c \"example.com/lib/go-codec\"\nfunc Run() { c.Parse(\"\") }";
    library().check("app.go", &[Resolved], &[text]);
    library().file("app.go", "package app").check("internal/app/app.go", &[Clear], &[text]);
}

#[test]
fn without_source_a_symbol_must_match_whole() {
    let case =
        Case::new(Ecosystem::Go, "stdlib", &[]).symbol("net/url.Parse").symbol("net/url.URL.Query");
    let file = |import: &str, body: &str| {
        format!("package main\nimport \"{import}\"\nfunc main() {{ {body} }}")
    };
    case.check(
        "main.go",
        &[Resolved],
        &[&file("net/url", "url.Parse(\"\")"), &file("net/url", "var u url.URL; u.Query()")],
    );
    case.check("main.go", &[Possible], &[&file("time", "time.Parse(\"\", \"\")")]);
}

#[test]
fn a_list_of_mere_wrappers_clears_no_other_way_into_the_package() {
    let text = "package lib\nfunc Load() { parse() }\nfunc Stream() { parse() }\nfunc parse() {}\n\
        func Dump() { emit(); emit() }\nfunc emit() {}\nfunc Check(m Map) {\nv := m[0]\nemit(v)\n}";
    let outcome = |listed: &str, called: &str| {
        let main =
            format!("package main\nimport \"example.com/lib\"\nfunc main() {{ lib.{called}() }}");
        Case::new(Ecosystem::Go, "example.com/lib", &[("lib.go", text)])
            .symbol(&format!("example.com/lib.{listed}"))
            .file("main.go", &main)
            .outcome()
    };
    assert_eq!(outcome("Load", "Load"), Resolved);
    assert_eq!(outcome("Load", "Stream"), Possible);
    assert_eq!(outcome("Dump", "Stream"), Clear);
    assert_eq!(outcome("Check", "Stream"), Clear);
}

#[test]
fn the_standard_library_calls_only_methods_with_its_own_signatures() {
    let outcome = |method: &str| {
        let text = format!(
            "package lib\ntype T struct{{}}\nfunc (t T) {method} {{ flaw() }}\nfunc flaw() {{}}"
        );
        let main = "package main\nimport \"example.com/lib\"\nfunc main() { _ = lib.T{} }";
        Case::new(Ecosystem::Go, "example.com/lib", &[("lib.go", &text)])
            .symbol("example.com/lib.flaw")
            .file("main.go", main)
            .outcome()
    };
    for method in ["WriteString(s string) (n, m int)", "Sum32() uint32", "Swap(i, j int)"] {
        assert_eq!(outcome(method), Possible, "{method}");
    }
    for method in ["WriteString(s string) error", "Close(now bool) error"] {
        assert_eq!(outcome(method), Clear, "{method}");
    }
}
