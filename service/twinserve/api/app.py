"""The application: routes inside middleware, around one Service."""

from fastapi import FastAPI, Security
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware

from twinserve.api.compat import (
    libretranslate,
    libretranslate_files,
    openai,
    openai_chat,
    openai_moderations,
)
from twinserve.api.errors import ErrorType, documented
from twinserve.api.middleware.body import ReadBody
from twinserve.api.middleware.failures import AnswerFailures, pass_on
from twinserve.api.middleware.observe import Observe
from twinserve.api.middleware.shed import ShedLoad
from twinserve.api.middleware.shortcut import Shortcut
from twinserve.api.routes import (
    generate,
    generate_parallel,
    models,
    playground,
    probes,
    score,
    score_translations,
    translate,
    translate_file,
)
from twinserve.service import Service
from twinserve.version import VERSION

_NATIVE = (generate, score, translate, translate_file, generate_parallel, score_translations)
_OPENAI = (openai, openai_chat, openai_moderations)
_EXPOSED_HEADERS = (
    "Content-Disposition",
    "Retry-After",
    "X-Needs-Review",
    "X-Request-ID",
    "X-Source-Language",
)


def create_app(service: Service) -> FastAPI:
    """The caller starts and closes the service."""
    settings = service.settings
    app = FastAPIOffline(
        title="twinserve",
        summary="Steered text generation and parallel translation.",
        version=VERSION,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: pass_on, RequestValidationError: pass_on},
        # FastAPI would export errors, which may quote a text, wherever OTEL_* variables point.
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.service = service

    # This only documents the key; the routes themselves check it.
    keyed = [Security(HTTPBearer(auto_error=False))] if settings.requires_key else []
    failures = documented(*set(ErrorType) - {ErrorType.NOT_FOUND, ErrorType.METHOD_NOT_ALLOWED})
    for routes in _NATIVE:
        app.include_router(routes.router, dependencies=keyed, responses=failures)
    app.include_router(models.router)
    app.include_router(probes.router)
    for routes in _OPENAI:
        app.include_router(routes.router, dependencies=keyed)
    app.include_router(libretranslate.router)
    app.include_router(libretranslate_files.router)
    app.include_router(playground.router)

    # From the innermost to the outermost.
    routers = [routes.router for routes in (*_NATIVE, *_OPENAI, libretranslate)]
    app.add_middleware(Shortcut, routers=routers)
    app.add_middleware(ReadBody, service=service)
    app.add_middleware(ShedLoad, service=service)
    app.add_middleware(
        AnswerFailures,
        by_prefix={module.PREFIX: module.error_response for module in (openai, libretranslate)},
    )
    if settings.cors_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origin,
            allow_methods=["GET", "POST"],
            allow_headers=["*"],
            expose_headers=_EXPOSED_HEADERS,
        )
    app.add_middleware(Observe, metrics=service.metrics, paths=_documented_paths())
    return app


def _documented_paths() -> set[str]:
    """Those of the OpenAPI schema, which is slow to build."""
    modules = (*_NATIVE, *_OPENAI, models, probes, libretranslate, libretranslate_files)
    routes = (route for module in modules for route in module.router.routes)
    return {r.path_format for r in routes if isinstance(r, APIRoute) and r.include_in_schema}
