// Takes a connection string for MariaDB's driver, which makes statements and results of its own
// library in calls of every sort.
// flags: -lodbc
#include "scenario.h"

#include <sql.h>
#include <sqlext.h>

#define OK(call) CHECK(SQL_SUCCEEDED(call))

static SQLHDBC connection;

static SQLHSTMT allocate(void)
{
    SQLHSTMT statement = NULL;
    OK(SQLAllocStmt(connection, &statement));
    return statement;
}

SCENARIO(catalogue)
{
    SQLHENV environment = NULL;
    OK(SQLAllocEnv(&environment));
    OK(SQLAllocConnect(environment, &connection));
    OK(SQLDriverConnectA(connection, NULL, (SQLCHAR *)arguments[1], SQL_NTS, NULL, 0, NULL, 0));
    OK(SQLTables(allocate(), NULL, 0, NULL, 0, NULL, 0, NULL, 0));
    OK(SQLColumnsA(allocate(), NULL, 0, NULL, 0, (SQLCHAR *)"t", SQL_NTS, NULL, 0));
    OK(SQLPrimaryKeysW(allocate(), NULL, 0, NULL, 0, (SQLWCHAR *)u"t", SQL_NTS));
    OK(SQLForeignKeys(allocate(), NULL, 0, NULL, 0, NULL, 0, NULL, 0, NULL, 0, (SQLCHAR *)"t", 1));
    OK(SQLGetTypeInfo(allocate(), SQL_ALL_TYPES));
    EXPECT("connection", 1);
    EXPECT("statement", 5);
}

SCENARIO(described)
{
    SQLHSTMT statement = allocate();
    SQLSMALLINT columns = 0;
    OK(SQLPrepareA(statement, (SQLCHAR *)"SELECT 'hunter2' AS a", SQL_NTS));
    OK(SQLNumResultCols(statement, &columns));
    OK(SQLExecute(statement));
    OK(SQLFetch(statement));
    OK(SQLFreeStmt(statement, SQL_CLOSE));
    EXPECT("statement", 1);
}
