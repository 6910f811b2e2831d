//! The findings workspace.

mod audit;
mod chats;
mod findings;
mod ingest;
pub(super) mod params;
mod reports;
mod sessions;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(ingest::import))
        .routes(routes!(ingest::upload, reports::list))
        .routes(routes!(ingest::manual))
        .routes(routes!(ingest::limits, ingest::new_upload))
        .routes(routes!(reports::overview))
        .routes(routes!(reports::read, reports::change, reports::delete))
        .routes(routes!(reports::cancel))
        .routes(routes!(reports::retest))
        .routes(routes!(reports::enrich))
        .routes(routes!(reports::vex))
        .routes(routes!(findings::list))
        .routes(routes!(findings::read, findings::edit))
        .routes(routes!(findings::original))
        .routes(routes!(findings::set_goal))
        .routes(routes!(findings::draft_goal))
        .routes(routes!(findings::retest))
        .routes(routes!(findings::decide, findings::withdraw))
        .routes(routes!(findings::renew))
        .routes(routes!(sessions::read))
        .routes(routes!(sessions::steer))
        .routes(routes!(sessions::stop))
        .routes(routes!(sessions::result))
        .routes(routes!(sessions::view))
        .routes(routes!(audit::events))
        .routes(routes!(audit::audit))
        .routes(routes!(audit::export))
        .routes(routes!(audit::schema))
        .routes(routes!(chats::list, chats::create))
        .routes(routes!(chats::read, chats::delete))
        .routes(routes!(chats::ask))
        .routes(routes!(chats::stream))
        .routes(routes!(chats::stop))
}
