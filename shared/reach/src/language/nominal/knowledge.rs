//! What well-known annotations and base types mean.

use crate::language::syntax::listed;

/// Annotations that make no framework call the annotated code.
const INERT: &str = "Override Deprecated Obsolete FunctionalInterface SafeVarargs SuppressWarnings Suppress \
    SuppressFBWarnings SuppressMessage Nullable NonNull Nonnull NotNull CheckForNull ParametricNullness Contract \
    CheckReturnValue CanIgnoreReturnValue VisibleForTesting Beta GwtCompatible GwtIncompatible API Metadata \
    JvmStatic JvmOverloads JvmField JvmName Throws SneakyThrows Generated Getter Setter InlineMe DoNotCall \
    DoNotMock Immutable ThreadSafe GuardedBy MethodImpl Pure";
const HTTP_METHODS: &str =
    "GET POST PUT DELETE PATCH HEAD OPTIONS Get Post Put Delete Patch Route OnMessage";

/// Bases that call nothing, or only what the language itself does.
const PASSIVE_BASES: &str =
    "Object Serializable Cloneable Comparable IDisposable IEquatable IComparable";

/// Lombok's annotations that add a field `log`: its class, and the class that makes it.
const LOGGERS: [(&str, &str, &str); 7] = [
    ("Slf4j", "org.slf4j.Logger", "org.slf4j.LoggerFactory"),
    ("XSlf4j", "org.slf4j.ext.XLogger", "org.slf4j.ext.XLoggerFactory"),
    ("Log4j", "org.apache.log4j.Logger", "org.apache.log4j.Logger"),
    ("Log4j2", "org.apache.logging.log4j.Logger", "org.apache.logging.log4j.LogManager"),
    ("CommonsLog", "org.apache.commons.logging.Log", "org.apache.commons.logging.LogFactory"),
    ("JBossLog", "org.jboss.logging.Logger", "org.jboss.logging.Logger"),
    ("Flogger", "com.google.common.flogger.FluentLogger", "com.google.common.flogger.FluentLogger"),
];

pub fn is_inert(annotation: &str) -> bool {
    listed(INERT, annotation)
}

/// Whether it marks what answers a request or a message.
pub fn is_handler(annotation: &str) -> bool {
    listed(HTTP_METHODS, annotation)
        || annotation.starts_with("Http")
        || annotation.ends_with("Mapping")
        || annotation.ends_with("Listener")
}

pub fn is_passive(base: &str) -> bool {
    listed(PASSIVE_BASES, base) || base.ends_with("Exception")
}

pub fn logger(annotation: &str) -> Option<(&'static str, &'static str)> {
    LOGGERS
        .iter()
        .find(|(name, ..)| *name == annotation)
        .map(|(_, class, factory)| (*class, *factory))
}
