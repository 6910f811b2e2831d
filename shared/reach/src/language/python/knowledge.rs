//! What Python, its standard library and its frameworks are known to do. Lists are space-separated.

use crate::language::{Hint, Subject, Traits};

pub const TRAITS: Traits = Traits {
    typed: false,
    reflective: true,
    constructor: Some("__init__"),
    call_member: Some("__call__"),
    module_fallback: Some("__getattr__"),
    prototype: None,
    exports_member: None,
    flat_environment: true,
    exports_everything: true,
    embedding_extensions: "ipynb pyx pxi mako rpy tac",
    runs_in_pages: false,
    interpreters: "python pypy",
    loaded_unnamed: "gunicorn uvicorn hypercorn daphne waitress uwsgi granian cheroot mod-wsgi \
        gevent eventlet uvloop httptools supervisor flower psycopg psycopg2 psycopg2-binary \
        psycopg-binary asyncpg pg8000 mysqlclient pymysql aiomysql mysql-connector-python pyodbc \
        cx-oracle oracledb aiosqlite",
    hints: &[
        Hint {
            subject: Subject::Member { module: "flask.globals", name: "request" },
            module: "flask.wrappers",
            class: "Request",
        },
        Hint {
            subject: Subject::Member { module: "flask.globals", name: "current_app" },
            module: "flask.app",
            class: "Flask",
        },
        Hint {
            subject: Subject::Member { module: "quart.globals", name: "request" },
            module: "quart.wrappers.request",
            class: "Request",
        },
        Hint {
            subject: Subject::Parameter("request"),
            module: "django.core.handlers.wsgi",
            class: "WSGIRequest",
        },
        Hint {
            subject: Subject::Parameter("request"),
            module: "aiohttp.web_request",
            class: "Request",
        },
        Hint {
            subject: Subject::Parameter("request"),
            module: "starlette.requests",
            class: "Request",
        },
    ],
};

/// Submodules that frameworks load from a package that their settings name.
pub const AUTO_LOADED: &str = "apps models admin signals checks urls tasks base templatetags \
    migrations management jinja2";

/// Module-level names that a WSGI or ASGI server is pointed at.
pub const SERVED: &str = "app application";

/// Module-level names that a serverless platform is often pointed at.
pub const HANDLERS: &str = "handler lambda_handler";

/// Functions that servers call to get the application.
pub const FACTORIES: &str = "create_app make_app get_app app_factory create_application";

/// Groups of entry points that only a user or a tool starts.
pub const TOOL_GROUPS: &str = "console_scripts gui_scripts pytest11 distutils setuptools egg_info babel flake8 \
    pyinstaller40 pipx tox sphinx mkdocs";

/// Methods that the standard library calls on objects that it is handed.
pub const DUCK_TYPED: &str = "read readline readlines readinto write writelines flush close seek \
    tell fileno keys items send throw run default encode decode filter format emit utcoffset dst \
    tzname find_spec find_module load_module create_module exec_module connection_made \
    connection_lost data_received eof_received datagram_received _missing_ _generate_next_value_ is_package";

/// Calls of the standard library, each with more such methods, whose names are too common to count always.
pub const CALLS_BACK: [(&str, &str); 3] = [
    (
        "extract_cookies add_cookie_header make_cookies",
        "info get_all get_full_url has_header get_header header_items add_unredirected_header \
        unverifiable origin_req_host host type",
    ),
    ("XMLParser", "start end data comment pi doctype start_ns end_ns"),
    ("create_aggregate create_window_function", "step finalize inverse value"),
];

/// Built-ins that call none of their arguments and keep none.
pub const INERT: &str = "isinstance issubclass hasattr callable id len repr str int float bool \
    bytes print hash wraps TypeVar NewType";

/// Modules whose functions do the same, except for those that are known to run them.
pub const INERT_MODULES: &str = "re os.path struct base64 math time hashlib";

/// Calls that give back their first argument, or something that calls it.
pub const TRANSPARENT: &str = "partial partialmethod staticmethod classmethod update_wrapper \
    lru_cache cache sync_to_async async_to_sync list tuple set frozenset sorted reversed iter dict \
    copy deepcopy";

/// Decorators that leave a definition to be called by name, and do nothing else.
pub const PLAIN_DECORATORS: &str = "staticmethod classmethod abstractmethod abstractclassmethod \
    wraps lru_cache cache contextmanager asynccontextmanager overload override final dataclass \
    total_ordering unique runtime_checkable no_type_check";

/// Decorators by which frameworks take a function as a handler.
pub const REGISTERING: &str = "route get post put patch delete head options websocket api_route \
    api_view action command group callback task shared_task receiver listens_for on event \
    errorhandler exception_handler middleware before_request after_request teardown_request \
    view_config expose on_event";

/// Calls that run the functions they are handed.
pub const RUNS_ARGUMENTS: &str = "map filter sorted sort min max reduce sub subn Thread Timer \
    Process submit apply_async run_in_executor to_thread call_soon call_later add_done_callback \
    starmap imap";

/// Calls that load a module from a path.
pub const LOADS_FILES: &str = "spec_from_file_location SourceFileLoader load_source run_path";

/// Bases that call no method of a subclass, other than the special ones.
pub const PLAIN_BASES: &str = "object type Generic Protocol ABC Enum IntEnum NamedTuple TypedDict \
    dict list tuple set frozenset str bytes int float OrderedDict";

pub const BUILT_INS: &str = "Ellipsis NotImplemented abs aiter all anext any ascii basestring bin bool breakpoint \
    bytearray bytes callable chr classmethod compile complex delattr dict dir divmod enumerate \
    eval exec exit filter float format frozenset getattr globals hasattr hash help hex id input \
    int isinstance issubclass iter len list locals long map max memoryview min next object oct \
    open ord pow print property quit range raw_input repr reversed round set setattr slice \
    sorted staticmethod str sum super tuple type unichr unicode vars xrange zip";

/// What a condition has in it if it chooses between systems or releases of Python.
pub const PLATFORM_TESTS: [&str; 7] =
    ["sys.version", "version_info", "sys.platform", "os.name", "platform.system", "PY2", "PY3"];

/// Modules that come with Python 2 or with an environment, and use no other package.
pub const PROVIDED: &str = "__builtin__ BaseHTTPServer ConfigParser Cookie HTMLParser Queue \
    SimpleHTTPServer SocketServer StringIO Tkinter cPickle cStringIO commands cookielib \
    htmlentitydefs httplib thread urllib2 urlparse xmlrpclib pip pkg_resources setuptools";

pub const STANDARD_LIBRARY: &str = "__future__ __main__ _thread abc aifc annotationlib argparse array ast asynchat asyncio \
    asyncore atexit audioop base64 bdb binascii binhex bisect builtins bz2 cProfile calendar cgi \
    cgitb chunk cmath cmd code codecs codeop collections colorsys compileall compression \
    concurrent configparser contextlib contextvars copy copyreg crypt csv ctypes curses \
    dataclasses datetime dbm decimal difflib dis distutils doctest dummy_threading email \
    encodings ensurepip enum errno faulthandler fcntl filecmp fileinput fnmatch formatter \
    fractions ftplib functools gc genericpath getopt getpass gettext glob graphlib grp gzip \
    hashlib heapq hmac html http imaplib imghdr imp importlib inspect io ipaddress itertools \
    json keyword lib2to3 linecache locale logging lzma macpath mailbox mailcap marshal math \
    mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath \
    nturl2path numbers opcode operator optparse os ossaudiodev parser pathlib pdb pickle \
    pickletools pipes pkgutil platform plistlib poplib posix posixpath pprint profile pstats pty \
    pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib \
    resource rlcompleter runpy sched secrets select selectors shelve shlex shutil signal site \
    smtpd smtplib sndhdr socket socketserver spwd sqlite3 sre_compile sre_constants sre_parse \
    ssl stat statistics string stringprep struct subprocess sunau symbol symtable sys sysconfig \
    syslog tabnanny tarfile telnetlib tempfile termios textwrap threading time timeit tkinter \
    token tokenize tomllib trace traceback tracemalloc tty turtle types typing unicodedata \
    unittest urllib uu uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib \
    xml xmlrpc zipapp zipfile zipimport zlib zoneinfo";
