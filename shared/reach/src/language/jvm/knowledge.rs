//! What the JDK and common frameworks call, load and generate.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::language::Traits;
use crate::language::nominal::keys::CONSTRUCTOR;
use crate::language::syntax::listed;

pub static TRAITS: Traits = Traits {
    constructor: Some(CONSTRUCTOR),
    call_member: None,
    has_global_namespace: true,
    exports_everything: false,
    embedding_extensions: "scala groovy clj cljc jsp jspx jspf tag aj drl xtend",
    reflective: true,
    runs_in_browser: false,
    interpreters: "kotlin",
    loaded_without_import: "",
};

/// The JDK's types whose methods are all in [`PROTOCOL`]. Any other may call any method of a
/// subclass.
const SIMPLE_BASES: &str = "Object Serializable Cloneable RandomAccess EventListener EventObject Closeable \
    AutoCloseable Flushable Runnable Callable Comparable Comparator Iterable Iterator Enumeration Enum Record \
    Annotation Function BiFunction Supplier Consumer BiConsumer Predicate BiPredicate PrivilegedAction \
    PrivilegedExceptionAction Throwable";

/// The methods that the JDK calls, each with its parameters, where `O` stands for an `Object`.
const PROTOCOL: &str = "toString() hashCode() equals(O) clone() finalize() close() flush() run() call() \
    compareTo(O) compare(OO) iterator() spliterator() forEach(Ljava/util/function/Consumer;) hasNext() next() \
    remove() forEachRemaining(Ljava/util/function/Consumer;) hasMoreElements() nextElement() apply(O) apply(OO) \
    get() accept(O) accept(OO) test(O) test(OO) getSource() getMessage() getLocalizedMessage() getCause() \
    fillInStackTrace() getStackTrace() printStackTrace() printStackTrace(Ljava/io/PrintStream;) \
    printStackTrace(Ljava/io/PrintWriter;) writeReplace() readResolve() readObjectNoData() \
    readObject(Ljava/io/ObjectInputStream;) writeObject(Ljava/io/ObjectOutputStream;)";

const WITHOUT_IMPORT: &str = "String Object Integer Long Short Byte Double Float Boolean Character Number Void Math \
    System Runtime Thread ThreadLocal Runnable Class ClassLoader Enum Iterable Comparable CharSequence \
    StringBuilder StringBuffer Process ProcessBuilder Throwable Error Exception RuntimeException AutoCloseable \
    IllegalArgumentException IllegalStateException UnsupportedOperationException NullPointerException \
    NumberFormatException InterruptedException Any Unit Int Char Array ByteArray Pair";

/// Annotations by which a container finds a class on the class path.
pub const COMPONENTS: &str = "Component Service Repository Controller RestController ControllerAdvice \
    RestControllerAdvice Configuration AutoConfiguration Aspect Named Singleton ApplicationScoped RequestScoped \
    SessionScoped Dependent Stateless Stateful MessageDriven Interceptor Provider Path WebServlet WebFilter \
    WebListener WebService ServerEndpoint ManagedBean FacesComponent Entity Converter Plugin Extension";

/// Name prefixes of the artifacts that call the application, instead of being called by it.
const SERVERS: &str = "tomcat- catalina jetty-server jetty-webapp jetty-servlet undertow- spring-webmvc \
    spring-webflux struts jersey-server resteasy- quarkus- micronaut-";

/// Extensions of files from which a build generates code, and words in the names of the artifacts
/// that such code uses.
const GENERATORS: [(&str, &str); 12] = [
    ("proto", "protobuf grpc wire"),
    ("avsc avdl avpr", "avro"),
    ("thrift", "thrift"),
    ("g4 g", "antlr"),
    ("fbs", "flatbuffers"),
    ("xsd wsdl", "jaxb jaxws cxf xmlbeans axis"),
    ("graphql", "apollo"),
    ("jsp jspx tag", "jasper jstl taglibs"),
    ("aj", "aspectj"),
    ("kt", "kotlin-stdlib kotlin-reflect kotlinx-serialization"),
    ("scala", "scala-library scala3-library"),
    ("groovy", "groovy"),
];

/// Well-known jars whose packages cannot be told from their coordinates.
const PACKAGES: [(&str, &str); 6] = [
    ("com.google.guava:guava", "com.google.common"),
    ("com.google.code.gson:gson", "com.google.gson"),
    ("com.h2database:h2", "org.h2"),
    ("com.squareup.okhttp3:okhttp", "okhttp3"),
    ("org.apache.httpcomponents:httpclient", "org.apache.http"),
    ("joda-time:joda-time", "org.joda.time"),
];

pub fn is_protocol(key: &str) -> bool {
    static KEYS: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let spelled = |entry: &str| {
            const OBJECT: &str = "Ljava/lang/Object;";
            entry
                .replace("(O)", &format!("({OBJECT})"))
                .replace("(OO)", &format!("({OBJECT}{OBJECT})"))
        };
        PROTOCOL.split_whitespace().map(spelled).collect()
    });
    key.find(')').is_some_and(|end| KEYS.contains(&key[..=end]))
}

/// Whether a class, named as class files spell it, is the JDK's or an array.
pub fn is_jdk(class: &str) -> bool {
    class.starts_with("java/") || class.starts_with('[')
}

pub fn is_simple_base(class: &str) -> bool {
    let name = source::paths::file_name(class);
    is_jdk(class)
        && (listed(SIMPLE_BASES, name) || name.ends_with("Exception") || name.ends_with("Error"))
}

pub fn is_platform(name: &str) -> bool {
    let first = name.split(['.', '(']).next().unwrap_or(name);
    listed("java jdk sun kotlin", first) || listed(WITHOUT_IMPORT, first)
}

pub fn is_server(artifact: &str) -> bool {
    SERVERS.split_whitespace().any(|start| artifact.starts_with(start))
}

pub fn is_used_by_generated_code(package: &str, extension: &str) -> bool {
    let words = GENERATORS.iter().filter(|(extensions, _)| listed(extensions, extension));
    words.flat_map(|(_, words)| words.split(' ')).any(|word| package.contains(word))
}

/// The Java packages that a jar which cannot be read is likely to hold.
pub fn likely_packages(package: &str) -> Vec<String> {
    if let Some((_, known)) = PACKAGES.iter().find(|(name, _)| *name == package) {
        return vec![(*known).to_owned()];
    }
    let (group, artifact) = package.split_once(':').unwrap_or_default();
    let groups = match group.contains('.') {
        true => vec![group.replace('-', ".")],
        false => ["org.apache.", "org.", ""]
            .map(|start| format!("{start}{}", group.replace('-', ".")))
            .into(),
    };
    let artifact = artifact.split('_').next().unwrap_or(artifact);
    let mut packages = Vec::new();
    for group in groups {
        // `jackson-databind` of `com.fasterxml.jackson.core` is `com.fasterxml.jackson.databind`.
        let parts: Vec<&str> = group.split('.').collect();
        let words = artifact
            .split(['-', '.'])
            .filter(|word| !listed("api java all", word) && !parts.contains(word));
        let own: Vec<&str> = words.collect();
        packages.push([&parts[..], &own].concat().join("."));
        if let [outer @ .., "core"] = &parts[..]
            && !own.is_empty()
        {
            packages.push([outer, &own].concat().join("."));
        }
    }
    packages
}
