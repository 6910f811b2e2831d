//! Java and Kotlin. The jars are compiled here, so these tests need `javac`.

use std::process::Command;
use std::sync::LazyLock;

use domain::code::{EntryKind, Reach, Targets};
use domain::{Ecosystem, Scope};
use source::{Tree, paths};

use crate::case::Case;
use crate::case::Outcome::{Clear, Open, Possible, Resolved};

const KIT: &str = "org.kit:kit";
const JAVA: &str = "src/main/java/app/App.java";
const KOTLIN: &str = "src/main/kotlin/app/App.kt";

/// Each line is a class. `Flaw.hit` holds the flaw.
const LIBRARY: &str = r#"
public class Flaw { public static void hit() { System.gc(); } public static void other() { Runnable r = () -> {}; r.run(); } }
public class Text { public static String pad(String s) { return s; } public static void expand(String s) { Flaw.hit(); } public static void expand() {} public static void all(String... s) { Flaw.hit(); } }
public class Loader extends Base { public static final Loader SHARED = new Loader(); public static Loader create() { return SHARED; } public void load() { Flaw.hit(); } public int size() { return 0; } public String getBody() { Flaw.hit(); return ""; } }
public abstract class Base { public void inherited() { Flaw.hit(); } public static class Part { public Part() { Flaw.hit(); } } }
public interface Step { void go(); }
public class Risky implements Step { public void go() { Flaw.hit(); } }
public class Calm implements Step { public void go() {} }
public class Engine { final Step step; public Engine(long id, Step s, boolean own) { step = own ? new Calm() : s; } public void start() { step.go(); } }
public class Steps { public static void listed() { for (Step s : java.util.List.<Step>of(new Risky())) s.go(); } public static void found() { for (Step s : java.util.ServiceLoader.load(Step.class)) s.go(); } public static Step later() { return Flaw::hit; } }
public class Reflect { public static void named() throws Exception { Class.forName("org.kit.Flaw").getMethod("hit").invoke(null); } public static void built(String s) throws Exception { ((Step) Class.forName("org.kit.Ri" + s).newInstance()).go(); } public static void beans(Object o) throws Exception { for (var m : o.getClass().getMethods()) m.invoke(o); } }
public class Label { public String toString() { Flaw.hit(); return ""; } }
public class Stream extends java.io.InputStream { public int read() { Flaw.hit(); return 0; } }
public class Gadget implements java.io.Serializable { private void readObject(java.io.ObjectInputStream in) { Flaw.hit(); } }
public class Outer { public class Inner { public Inner(int n) { Flaw.hit(); } } public static void nested() { Outer.class.getDeclaredClasses(); } }
public class Order { java.util.List<Base.Part> parts; }
public interface Task extends Runnable { void work(); default void run() { Flaw.hit(); } static Task idle() { return () -> {}; } }
public class Finder { static String[] homes = {"org.kit"}; public static void in(String s) throws Exception { Class.forName(s); } }
public class Eager { static { Flaw.hit(); } public static int count; }
public class Managed { @Start void begin() { Flaw.hit(); } }
@java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy.RUNTIME) public @interface Start {}
"#;
const COMPONENT: &str = r#"
@java.lang.annotation.Retention(java.lang.annotation.RetentionPolicy.RUNTIME) public @interface Component {}
@Component public class Bean { public void ready() { org.kit.Flaw.hit(); } }
"#;
const WRAPPER: &str = "public class Page { public static void render() { org.kit.Flaw.hit(); } public static void plain() {} }";

/// The classes of `org.kit`, `org.scan`, `org.wrap` and, below `new`, the fixed `Flaw`.
static CLASSES: LazyLock<Tree> = LazyLock::new(|| {
    let fixed = LIBRARY.lines().find(|line| line.contains("class Flaw")).unwrap_or_default();
    let fixed = fixed.replace("System.gc();", "Runnable first = () -> {};");
    let old = compile(&[("kit", LIBRARY), ("scan", COMPONENT), ("wrap", WRAPPER)]);
    let new =
        compile(&[("kit", &fixed)]).into_iter().map(|(path, bytes)| (format!("new/{path}"), bytes));
    Tree::from_files(old.into_iter().chain(new))
});

fn compile(packages: &[(&str, &str)]) -> Vec<(String, Vec<u8>)> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let mut javac = Command::new("javac");
    for (package, classes) in packages {
        for class in classes.lines().filter(|line| !line.is_empty()) {
            let mut words = class
                .split(' ')
                .skip_while(|word| !word.ends_with("interface") && *word != "class");
            let file = folder.path().join(format!("{}.java", words.nth(1).expect("a name")));
            std::fs::write(&file, format!("package org.{package};\n{class}")).expect("a file");
            javac.arg(file);
        }
    }
    let out = folder.path().join("out");
    let run = javac.arg("-d").arg(&out).output().expect("javac is installed");
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    files_in(&Tree::folder(&out).expect("classes"), "")
}

fn files_in(tree: &Tree, folder: &str) -> Vec<(String, Vec<u8>)> {
    let files = tree.files_in(folder).iter();
    files.map(|file| (file.path.clone(), tree.read(&file.path).expect("a file"))).collect()
}

fn jar(package: &str, resources: &[(&str, &str)]) -> Tree {
    let resources =
        resources.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec()));
    Tree::from_files(files_in(&CLASSES, &format!("org/{package}")).into_iter().chain(resources))
}

fn without_jar() -> Case {
    Case::new(Ecosystem::Maven, KIT, &[])
}

fn kit_with(resources: &[(&str, &str)]) -> Case {
    without_jar().release(KIT, "1.0.0", jar("kit", resources)).symbol("org.kit.Flaw.hit")
}

fn kit() -> Case {
    kit_with(&[("META-INF/services/org.kit.Step", "org.kit.Risky\n")])
}

/// Each text is the body of `main`.
#[track_caller]
fn check_main(case: &Case, expected: crate::case::Outcome, bodies: &[&str]) {
    for body in bodies {
        let main = format!(
            "package app; import org.kit.*; class App {{ public static void main(String[] a) {{ {body} }} }}"
        );
        case.check(JAVA, &[expected], &[&main]);
    }
}

#[test]
fn calls_resolve_through_types_and_flows() {
    check_main(
        &kit(),
        Resolved,
        &[
            "Text.expand(a[0]);",
            "Text.all(\"a\", \"b\", \"c\");",
            "org.kit.Loader.create().load();",
            "Loader.SHARED.load();",
            "var loader = new Loader(); loader.inherited();",
            "for (Loader each : loaders()) each.load();",
            "((Loader) thing()).load();",
            "new Base.Part();",
            "new Engine(1L, new Risky(), false).start();",
            "java.util.List.of(a).forEach(Text::expand);",
            "new Thread(() -> Text.expand(\"\")).start();",
            "new Thread(new Runnable() { public void run() { Text.expand(\"\"); } }).start();",
        ],
    );
    kit().check(JAVA, &[Resolved], &[
        "import static org.kit.Text.expand; public class App { public void f() { expand(\"\"); } }",
        "import static org.kit.Text.*; public class App { public void f() { expand(\"\"); } }",
        "public class App extends org.kit.Loader { public void f() { inherited(); } }",
        "public class App extends org.kit.Loader { public void f() { new Part(); } }",
        "public class App extends org.kit.Base.Part {}",
        "import org.kit.Loader; public class App { public void f() { this.l.load(); } private Loader l; }",
    ]);
}

#[test]
fn what_is_not_called_is_cleared() {
    check_main(
        &kit(),
        Clear,
        &[
            "",
            "Text.pad(a[0]); /* Text.expand(a[0]); */",
            "Text.expand();",
            "Loader.create().size();",
            "new Engine(1L, new Calm(), true).start();",
            "Flaw.other();",
        ],
    );
    let test = "class AppTest { void f() { org.kit.Flaw.hit(); } }";
    check_main(&kit().file("src/test/java/AppTest.java", test), Clear, &[""]);
}

#[test]
fn what_runs_unnamed_is_never_cleared() {
    check_main(
        &kit(),
        Possible,
        &[
            "Steps.listed();",
            "Steps.found();",
            "java.util.ServiceLoader.load(Step.class).forEach(step -> step.go());",
            "Steps.later();",
            "Reflect.named();",
            "Reflect.built(a[0]);",
            "Reflect.beans(new Loader());",
            "other.Mapper.write(new Loader());",
            "other.Mapper.read(Loader.class);",
            "Class.forName(\"org.kit.Text\");",
            "Class.forName(\"org.kit.\" + a[0]);",
            "System.out.println(new Label());",
            "new java.io.BufferedInputStream(new Stream());",
            "new java.io.ObjectInputStream(System.in).readObject();",
            "int count = Eager.count;",
            "new Managed();",
            "String name = String.format(\"org.kit.%sder\", a[0]);",
            "String name = \"org.kit.\" + a[0];",
            "String address = \"jdbc:db://host?factory=org.kit.Risky\";",
            "Finder.in(a[0]);",
            "Outer.nested();",
            "other.Mapper.read(Order.class);",
        ],
    );
    kit().check(JAVA, &[Possible, Resolved], &[
        "class App { void f(org.kit.Outer outer) { outer.new Inner(1); } }",
        "class App extends org.kit.Outer { void f() { new Inner(1); } }",
        "class App { void f() { new Thread(org.kit.Task.idle()); } }",
        "class App { java.util.List<org.kit.Base.Part> parts; void f() { Mapper.read(App.class); } }",
        "import org.kit.*; class App { void f( { Text.expand(\"\") ) ]",
        "class App { public static void main(String[] a) {} private void f() { org.kit.Flaw.hit(); } }",
        "class App { @Inject org.kit.Managed managed; }",
        "package com.shop; import org.kit.Text; import com.shop.generated.Client; class App {}",
    ]);
}

#[test]
fn resources_and_containers_load_classes() {
    for (path, text) in [
        (
            "src/main/resources/beans.xml",
            "<bean id=\"a\" class=\"org.kit.Loader\" init-method=\"load\"/>",
        ),
        ("src/main/resources/META-INF/services/other.Hook", "org.kit.Risky"),
        ("src/main/webapp/index.jsp", "<%@ page import=\"org.kit.*\" %><% Text.expand(q); %>"),
        ("pom.xml", "<mainClass>org.kit.Text</mainClass>"),
        ("src/main/resources/page.html", "<p th:text=\"${T(org.kit.Text).expand(q)}\">"),
        ("src/main/resources/view.fxml", "<?import org.kit.*?>"),
        ("src/main/scala/Job.scala", "import org.kit._\nobject Job { Text.expand(\"\") }"),
    ] {
        check_main(&kit().file(path, text), Possible, &[""]);
    }
    for resource in [
        ("META-INF/services/other.LogBackEnd", "org.kit.Risky"),
        ("META-INF/MANIFEST.MF", "Premain-Class: org.kit.Text"),
        ("META-INF/plugins.dat", "\0aorg.kit.Risky\0"),
    ] {
        check_main(&kit_with(&[resource]), Possible, &[""]);
    }
    let program = kit_with(&[("META-INF/MANIFEST.MF", "Main-Class: org.kit.Text")]);
    check_main(&program, Clear, &[""]);
    check_main(&program.file("run.sh", "java -jar lib/kit-1.0.0.jar"), Possible, &[""]);
    // It declares no dependency on the package, as with an optional one.
    let scanned = kit().package("org.scan:scan", &[], &[]).release(
        "org.scan:scan",
        "1.0.0",
        jar("scan", &[]),
    );
    check_main(&scanned, Possible, &[""]);
}

#[test]
fn a_path_runs_from_a_handler_through_files_and_jars() {
    let case = kit().package("org.wrap:wrap", &[0], &[]).release(
        "org.wrap:wrap",
        "1.0.0",
        jar("wrap", &[]),
    );
    check_main(&case, Clear, &["org.wrap.Page.plain();"]);
    let case = (case.file(JAVA, "package app; class App { public static void main(String[] a) {}\n View view; @GetMapping(\"/\") void home() { view.show(); } }"))
        .file("src/main/java/app/View.java", "package app; class View { void show() { org.wrap.Page.render(); } }");
    let Reach::Resolved(path) = case.evidence().reach else { panic!("no resolved path") };
    let hops: Vec<_> =
        path.hops.iter().map(|hop| (hop.function.as_str(), hop.line, hop.code.is_some())).collect();
    assert_eq!(path.entry, EntryKind::Handler);
    assert_eq!(
        hops,
        [
            ("App.home", Some(2), true),
            ("View.show", Some(1), true),
            ("Page.render", Some(2), false),
            ("Flaw.hit", Some(2), false)
        ]
    );
}

#[test]
fn the_fix_is_found_in_bytecode() {
    let new = files_in(&CLASSES, "new")
        .into_iter()
        .filter_map(|(path, bytes)| Some((paths::below("new", &path)?.to_owned(), bytes)));
    let fixed = Tree::from_files(files_in(&CLASSES, "org/kit").into_iter().chain(new));
    let case = without_jar()
        .release(KIT, "1.0.0", jar("kit", &[]))
        .fixed(&[])
        .release(KIT, "1.0.1", fixed);
    let used = case.file(JAVA, "class App { void f() { org.kit.Flaw.other(); } }");
    let Targets::Functions(targets) = used.evidence().targets else { panic!("no functions") };
    assert_eq!(targets.iter().map(|target| target.name.as_str()).collect::<Vec<_>>(), ["Flaw.hit"]);
    assert_eq!(used.outcome(), Clear);
}

#[test]
fn a_class_that_cannot_be_read_is_a_gap() {
    check_main(&kit_with(&[("org/kit/Broken.class", "not a class")]), Open, &["Broken.run();"]);
}

#[test]
fn without_the_jar_only_a_named_call_is_resolved() {
    let case = without_jar().details("The `Loader.load()` method runs its input.");
    check_main(
        &case,
        Resolved,
        &["new Loader().load();", "Loader loader = find(); loader.load();"],
    );
    check_main(&case, Possible, &["", "new Loader().size();", "new other.Loader().load();"]);

    let mut for_tests = case.package("org.other:other", &[], &[]);
    let copies = &mut for_tests.inventory.projects[0].copies;
    (copies[0].scope, copies[1].dependencies) = (Scope::Development, None);
    for_tests.check(
        JAVA,
        &[Clear],
        &["import org.other.Tool; class App { String s = \"org.kit.Loader\"; }"],
    );
    for_tests.check(JAVA, &[Possible], &["import org.kit.Loader; class App {}"]);
}

#[test]
fn kotlin_reaches_the_same_classes() {
    let check = |expected: &[_], bodies: &[&str]| {
        for body in bodies {
            kit().check(
                KOTLIN,
                expected,
                &[&format!(
                    "package app\nimport org.kit.*\nimport org.kit.Text.expand as grow\n{body}\n"
                )],
            );
        }
    };
    check(
        &[Resolved],
        &[
            "fun main() {\n Loader().load()\n}",
            "fun main() = grow(\"\")",
            "fun main() {\n val loader = Loader.create()\n println(\"${loader.body}\")\n}",
            "fun Loader.all() = this.size()\nfun run(loader: Loader?) {\n loader?.load()\n}",
            "class Job(private val loader: Loader) {\n fun run() {\n  listOf(1).forEach { loader.load() }\n }\n}",
            "class Job : Loader() {\n fun run() = inherited()\n}",
            "object Jobs {\n fun run() = Text.all()\n}\nfun main() = Jobs.run()",
        ],
    );
    check(
        &[Resolved, Possible],
        &[
            "fun main() {\n with(Loader()) { load() }\n}",
            "fun main() {\n Loader().apply { println(body) }\n}",
            "fun main() {\n listOf(Loader()).map { it.body }\n}",
            "typealias Mine = Loader\nfun main() = Mine().load()",
            "fun main( {{ Loader().load() ]",
        ],
    );
    check(&[Clear], &["fun main() {\n Text.pad(\"a b\")\n println(Loader().size())\n}"]);
}
