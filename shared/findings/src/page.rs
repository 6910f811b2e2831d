//! Pages of a list.

#[derive(Clone, Copy)]
pub struct PageRange {
    pub offset: usize,
    pub limit: usize,
}

impl PageRange {
    pub(crate) fn of<T>(self, all: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        all.into_iter().skip(self.offset).take(self.limit)
    }
}

/// Defines a page type. OpenAPI needs a named type for each kind of item.
macro_rules! page_type {
    ($page:ident of $item:ident) => {
        #[derive(serde::Serialize, utoipa::ToSchema)]
        pub struct $page {
            /// The number of items on all pages.
            pub total: usize,
            pub items: Vec<$item>,
        }
    };
}
pub(crate) use page_type;
