/// The user on whose behalf an operation runs.
#[derive(Clone, Debug)]
pub struct Caller {
    pub owner: String,
    /// Whether the caller may see other owners' reports too.
    pub sees_all: bool,
    /// The name that the event log records.
    pub actor: String,
}

impl Caller {
    /// A caller for automated actions, by Agentyzer or by a model.
    pub(crate) fn machine(actor: &str) -> Self {
        Self { owner: String::new(), sees_all: true, actor: actor.to_owned() }
    }

    pub(crate) fn worker() -> Self {
        Self::machine("agentyzer")
    }

    pub(crate) fn can_see(&self, owner: &str) -> bool {
        self.sees_all || self.owner == owner
    }
}
