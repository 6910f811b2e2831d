use super::check;
use super::python::COMPILED;

#[test]
fn a_container_recipe_installs_what_its_commands_name() {
    let recipe = r#"FROM python:3.12
# RUN pip install unused
RUN apt-get install -y curl && python3 -m pip install --no-cache-dir -r requirements.txt \
    # the server
    Server==20.1.0 "pool[binary]>=3" pip ./local own-1.0.whl --target /opt cache==${V}
RUN ["npm", "install", "-g", "@corp/watch@5.3.1", "serve@14"]
RUN npm install --omit dev; npm i -D linter; yarn install --network-timeout 600 | tee log
RUN gem install puma:6.4.0 && poetry install --without docs
"#;
    let expected = [
        "<Dockerfile>: @corp/watch 5.3.1",
        "<Dockerfile>: cache (any version)",
        "<Dockerfile>: pool (any version)",
        "<Dockerfile>: puma 6.4.0",
        "<Dockerfile>: serve (any version)",
        "<Dockerfile>: server 20.1.0",
    ];
    check(&[("Dockerfile", recipe)], &expected);
    check(&[("Dockerfile.dev", recipe), ("tests/Dockerfile", recipe)], &[]);
}

#[test]
fn an_install_without_a_version_adds_nothing_to_a_listed_copy() {
    let with = |command| super::read(&[("requirements.txt", COMPILED), ("Dockerfile", command)]);
    assert_eq!(with("RUN pip install web").projects.len(), 1);
    assert_eq!(with("RUN pip install web==0.9").projects.len(), 2);
}

#[test]
fn a_page_loads_what_its_script_addresses_name() {
    let page = r#"<script src="https://cdn.example/npm/@corp/chart@4.4.1/dist/chart.js"></script>
<SCRIPT defer
  src='//cdn.example/ajax/libs/lodash.js/4.17.20/lodash.min.js'></SCRIPT>
<script src="https://cdn.example/widget-3.4.1.slim.min.js?v=2"></script>
<script src="https://cdn.example/view@2"></script>
<script src="https://cdn.example/analytics.js"></script>
<script src="/static/own/1.2.3/app.js"></script>
<a href="https://cdn.example/other@1.0.0">other</a>
"#;
    let expected = [
        "<a.html>: @corp/chart 4.4.1",
        "<a.html>: lodash 4.17.20",
        "<a.html>: view (2)",
        "<a.html>: widget 3.4.1",
    ];
    check(&[("a.html", page), ("b.html", page)], &expected);
    check(&[("docs/a.html", page)], &[]);
}
