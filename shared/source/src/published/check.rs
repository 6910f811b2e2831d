//! Whether each ecosystem's packages can be downloaded at all.

use domain::Ecosystem;

use super::client::Clients;
use super::http::Http;
use super::{DownloadSettings, Unavailable};

impl DownloadSettings {
    /// The variables to set for the ecosystems that have neither a registry nor a client.
    pub fn missing(&self) -> Vec<String> {
        let Clients { npm, pip, cargo, go, mvn } = Clients::default();
        let all = [npm, pip, cargo, go, mvn].into_iter();
        let missing =
            all.filter(|it| !self.registries.contains_key(&it.ecosystem) && !it.is_installed());
        missing.map(|it| super::registry_variable(&it.ecosystem)).collect()
    }

    /// For each ecosystem, the registry or the client that downloads would use. It blocks.
    pub fn check(&self) -> Vec<(Ecosystem, Result<String, Unavailable>)> {
        let Clients { npm, pip, cargo, go, mvn } = Clients::default();
        let routes = [npm, pip, cargo, go, mvn].map(|client| {
            let route = match Http::new(self, client.ecosystem.clone()) {
                (http, Some(address)) => address.and_then(|address| http.check(&address)),
                (_, None) => client.version(),
            };
            (client.ecosystem, route)
        });
        routes.into()
    }
}
