"""The process that answers the proxy's requests. It passes them through while it loads the models."""

import gc
import sys
import threading
from collections.abc import Sequence

from es_plugin.cluster.credentials import Credentials
from es_plugin.site.profile import Profile
from feedback_loop.events.recorder import Recorder
from http_serving.server import HttpServer, share_one_heap
from http_serving.supervisor import Assignment
from moocsearch.following import follow
from search_core.errors import BundleError
from search_core.home import Home
from search_core.settings import Access, Settings
from site_proxy.app import ProxyApp
from site_proxy.opening import open_gateway
from site_proxy.upstream import Upstream

#: How long a ranking thread may keep the event loop waiting. Python's usual 5 ms would be paid at each read and write.
_SWITCH_SECONDS = 0.0005


def work(
    assignment: Assignment,
    home: Home,
    settings: Settings,
    urls: Sequence[str],
    profile: Profile,
    token: str,
    *,
    shadow: bool,
) -> None:
    share_one_heap()
    sys.setswitchinterval(_SWITCH_SECONDS)
    own = settings.proxy
    identity = Credentials(Access(aws_region=own.aws_region)) if own.aws_region else None
    upstream = Upstream(urls, settings.site.ca_file, own.upstream_timeout, identity)
    recorder = Recorder(home, settings).start()
    gateway = open_gateway(home, settings, profile, upstream, shadow=shadow, record=recorder.searched)
    server = HttpServer(ProxyApp(gateway, token), own, assignment.listener, upstream)
    assignment.obey(server.stop)

    def load() -> None:
        gateway.catalogue.load()
        gc.freeze()  # or each full collection would walk the bundle's tables, in the middle of a search
        assignment.report_ready()
        threading.Thread(target=follow, args=(home, gateway, own.follow_seconds), daemon=True).start()

    if assignment.is_relief:
        gateway.catalogue.load()
        if not gateway.catalogue.is_loaded and home.state_file.exists():
            raise BundleError("The new worker cannot search this home. Run `moocsearch doctor`.")
    loading = threading.Thread(target=load)
    loading.start()
    server.serve()
    loading.join()  # a model that is being compiled would crash the interpreter as it ends
    gc.unfreeze()  # or native libraries report their frozen objects as leaks at exit
