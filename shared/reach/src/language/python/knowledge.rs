//! What Python, its standard library and its frameworks are known to do. Lists are space-separated.

use crate::language::Traits;

pub const TRAITS: Traits = Traits {
    reflective: true,
    constructor: None,
    call_member: None,
    has_global_namespace: true,
    exports_everything: true,
    embedding_extensions: "ipynb pyx pxi mako rpy tac",
    runs_in_browser: false,
    interpreters: "python pypy",
    loaded_without_import: "gunicorn uvicorn hypercorn daphne waitress uwsgi granian cheroot mod-wsgi \
        gevent eventlet uvloop httptools supervisor flower psycopg psycopg2 psycopg2-binary \
        psycopg-binary asyncpg pg8000 mysqlclient pymysql aiomysql mysql-connector-python pyodbc \
        cx-oracle oracledb aiosqlite",
};

/// Submodules that frameworks load from a package that their settings name.
pub const AUTO_LOADED: &str = "apps models admin signals checks urls tasks base templatetags \
    migrations management jinja2";

/// Folders of an application in which a framework uses each module.
pub const LISTED_FOLDERS: &str = "templatetags migrations commands";

/// Module-level names that a WSGI or ASGI server is pointed at.
pub const SERVED: &str = "app application";

/// Other variables that a deployment may be pointed at.
pub const HANDLERS: &str = "handler lambda_handler api server wsgi asgi celery cli urlpatterns";

/// Functions that servers call to get the application.
pub const FACTORIES: &str = "create_app make_app get_app app_factory create_application";

/// Decorators that only an application has.
pub const ROUTING: &str = "route api_route api_view websocket command shared_task view_config";

/// Groups of entry points that only a user or a tool starts.
pub const TOOL_GROUPS: &str = "console_scripts gui_scripts pytest11 distutils setuptools egg_info babel flake8 \
    pyinstaller40 pipx tox sphinx mkdocs";

/// Modules that come with Python 2 or with an environment, and use no other package.
pub const PROVIDED: &str = "__builtin__ BaseHTTPServer ConfigParser Cookie HTMLParser Queue \
    SimpleHTTPServer SocketServer StringIO Tkinter cPickle cStringIO commands cookielib \
    htmlentitydefs httplib thread urllib2 urlparse xmlrpclib pip pkg_resources setuptools";
