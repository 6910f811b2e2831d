//! Background tasks: PDF extraction, retests, triages, chat answers and deletion.

pub(crate) mod kind;
pub(crate) mod runner;
pub(crate) mod services;
pub(crate) mod waiting;
