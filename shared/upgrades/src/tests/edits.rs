use super::*;

fn edited(case: &Case, name: &str, fixed: &str) -> Vec<(String, Vec<u8>)> {
    let changes = case.plan(name, fixed).unwrap();
    let files =
        crate::apply::changed_files(&case.catalog, &case.tree, &case.project, &changes).unwrap();
    files.into_iter().map(|(path, content)| (path, content.unwrap())).collect()
}

fn texts(case: &Case, name: &str, fixed: &str) -> Vec<String> {
    edited(case, name, fixed).into_iter().map(|it| String::from_utf8(it.1).unwrap()).collect()
}

fn kit() -> Registry {
    Registry::default().with("my-kit 1.0", &[], &[]).with("my-kit 2.0", &[("new", "")], &[]).with(
        "new 1.0",
        &[],
        &[],
    )
}

#[test]
fn a_requirements_file_keeps_its_comments_line_ends_and_encoding() {
    let (before, after) = (
        "# my-kit==1.0\r\n\r\n My_Kit[x] == 1.0  # ours",
        "# my-kit==1.0\r\n\r\n My_Kit[x] == 2.0  # ours\r\nnew==1.0\r\n",
    );
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for encode in encodings {
        let case = Case::new(kit(), &[("requirements.txt", encode(before))]);
        assert_eq!(
            edited(&case, "my-kit", "2.0"),
            [("requirements.txt".to_owned(), encode(after))]
        );
    }
}

#[test]
fn hashes_are_replaced_and_the_input_of_pip_compile_is_edited_too() {
    let pinned = "my-kit==1.0 ; os_name != 'nt' \\\n    --hash=sha256:aa \\\n    --hash=sha256:bb\n    # via -r requirements.in\n";
    let case =
        Case::new(kit(), &[("requirements.in", "my-kit>=1,<2\n"), ("requirements.txt", pinned)]);
    let hashes =
        |label| format!(" \\\n    --hash=sha256:{label}a \\\n    --hash=sha256:{label}b\n");
    let expected = format!(
        "my-kit==2.0 ; os_name != 'nt'{}    # via -r requirements.in\nnew==1.0{}",
        hashes("my-kit2.0"),
        hashes("new1.0")
    );
    assert_eq!(texts(&case, "my-kit", "2.0"), ["my-kit>=2.0\n".to_owned(), expected]);
}

#[test]
fn a_pom_is_edited_at_its_property_and_manages_what_it_does_not_state() {
    let dependency = maven_dependency("w:web", "${web.version}");
    let pom = |web, managed| {
        format!(
            "<project>\n\t{}\n\t<properties><web.version>{web}</web.version></properties> <!-- 1.0 -->\n{managed}\t<dependencies>{dependency}</dependencies>\n</project>\n",
            coordinates("app:app", "1.0")
        )
    };
    let case = Case::new(plans::maven_registry(), &[("pom.xml", pom("1.0", ""))]);
    assert_eq!(texts(&case, "w:web", "1.1"), [pom("1.1", "")]);
    let managed = texts(&case, "j:bind", "2.2").remove(0);
    assert!(managed.contains("-->\n\t<dependencyManagement>\n\t\t<dependencies>\n\t\t\t<dependency>\n\t\t\t\t<groupId>j<"), "{managed}");
    let after = Case::new(plans::maven_registry(), &[("pom.xml", managed)]);
    let installed: Vec<String> = after.project.copies.iter().map(|it| it.label()).collect();
    assert_eq!(installed, ["w:web 1.0", "j:bind 2.2", "j:time 2.2", "j:core 2.2"]);
}

#[test]
fn a_cargo_manifest_keeps_its_layout() {
    let manifest = |version| {
        format!(
            "[package]\nname = 'app'\nversion = '1.0.0'\n[target.'cfg(unix)'.dependencies]\nalias = {{ package = 'kit',  version = '={version}' }} # why\n"
        )
    };
    let registry = Registry::default().with("kit 1.0.0", &[], &[]).with("kit 2.0.0", &[], &[]);
    let case = Case::new(registry, &[("Cargo.toml", manifest("1.0.0"))]);
    assert_eq!(texts(&case, "kit", "2.0.0"), [manifest("2.0.0")]);
}
