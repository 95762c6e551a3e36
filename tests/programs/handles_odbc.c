// Uses the SQLite driver, whose own connections and statements must not be counted again.
// flags: -lodbc
#include "scenario.h"

#include <sql.h>
#include <sqlext.h>
#include <uchar.h>

#define OK(call) CHECK(SQL_SUCCEEDED(call))
#define SOURCE "PWD=hunter2; Driver=SQLite3;Database=:memory:;Secret={a;Server=hunter2}"

static SQLHENV environment(void)
{
    static SQLHENV shared;
    if (!shared)
        OK(SQLAllocEnv(&shared));
    return shared;
}

static SQLHDBC connect_to_driver(void)
{
    SQLHDBC connection = NULL;
    OK(SQLAllocHandle(SQL_HANDLE_DBC, environment(), &connection));
    OK(SQLDriverConnect(connection, NULL, (SQLCHAR *)SOURCE, SQL_NTS, NULL, 0, NULL, 0));
    return connection;
}

static SQLHSTMT allocate(SQLHDBC connection)
{
    SQLHSTMT statement = NULL;
    OK(SQLAllocHandle(SQL_HANDLE_STMT, connection, &statement));
    return statement;
}

SCENARIO(statements)
{
    SQLHDBC connection = connect_to_driver();
    SQLHSTMT statement = allocate(connection);
    OK(SQLPrepare(statement, (SQLCHAR *)"SELECT 'hunter2' AS a", SQL_NTS));
    OK(SQLExecute(statement));
    OK(SQLFreeStmt(statement, SQL_CLOSE));
    OK(SQLExecDirectW(allocate(connection), (SQLWCHAR *)u"SELECT 'hunter2' AS b", SQL_NTS));
    OK(SQLExecDirect(allocate(connection), (SQLCHAR *)"SELECT 'a\\', 'hunter2'", SQL_NTS));
    OK(SQLFreeHandle(SQL_HANDLE_STMT, allocate(connection)));
    OK(SQLFreeStmt(allocate(connection), SQL_DROP));
    CHECK(SQLFreeHandle(SQL_HANDLE_DBC, connection) == SQL_ERROR);
    EXPECT("connection", 1);
    EXPECT("statement", 3);
}

SCENARIO(disconnect_frees_its_own_statements)
{
    SQLHDBC kept = connect_to_driver();
    SQLHDBC dropped = connect_to_driver();
    for (int i = 0; i < 500; i++) {
        allocate(kept);
        allocate(dropped);
    }
    OK(SQLDisconnect(dropped));
    OK(SQLFreeConnect(dropped));
    EXPECT("connection", 1);
    EXPECT("statement", 500);
}

SCENARIO(disconnect_is_refused)
{
    SQLHDBC connection = connect_to_driver();
    OK(SQLPrepare(allocate(connection), (SQLCHAR *)"SELECT 1", SQL_NTS));
    CHECK(SQLDisconnect(connection) == SQL_ERROR);
    EXPECT("connection", 1);
    EXPECT("statement", 1);
}

SCENARIO(legacy_and_wide)
{
    SQLHDBC connection = NULL;
    SQLHSTMT statement = NULL;
    OK(SQLAllocConnect(environment(), &connection));
    CHECK(SQLAllocStmt(connection, &statement) == SQL_ERROR);
    OK(SQLDriverConnectW(connection, NULL, (SQLWCHAR *)u"" SOURCE, SQL_NTS, NULL, 0, NULL, 0));
    OK(SQLAllocStmt(connection, &statement));
    EXPECT("connection", 1);
    EXPECT("statement", 1);
}
